"""Reads a request's JSON, and refuses it in GitHub's words."""

import json
from collections.abc import Collection
from typing import TypeVar

from towline.rehearsal.standin.records import Json
from towline.rehearsal.standin.replies import Refused, invalid

BODY_LIMIT = 65_536
T = TypeVar("T")


class Fields:
    """A JSON object from a request, checked as it is read."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, dict):
            raise Refused(422, f"Invalid request.\n\n{json.dumps(values)[:100]} is not an object.")
        self.values: Json = values

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def get(self, name: str, kind: type[T], among: Collection[T] = ()) -> T | None:
        value = self.values.get(name)
        if kind is float and type(value) is int:
            value = float(value)
        if value is not None and (type(value) is not kind or (among and value not in among)):
            wanted = f"one of {json.dumps(list(among))}" if among else f"of type {kind.__name__}"
            raise Refused(
                422, f"Invalid request.\n\nFor 'properties/{name}', {json.dumps(value)[:100]} is not {wanted}."
            )
        return value

    def need(self, name: str, kind: type[T], among: Collection[T] = ()) -> T:
        if (value := self.get(name, kind, among)) is None:
            raise Refused(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return value

    def each(self, name: str, kind: type[T]) -> list[T]:
        return [Fields({name: item}).need(name, kind) for item in self.get(name, list) or []]

    def objects(self, name: str) -> list["Fields"]:
        return [Fields(item) for item in self.get(name, list) or []]

    def inner(self, name: str) -> "Fields":
        return Fields(self.get(name, dict) or {})

    def text(self, resource: str, *, required: bool = False) -> str | None:
        """The `body` of an issue, comment or review."""
        body = self.need("body", str) if required else self.get("body", str)
        if required and not (body or "").strip():
            raise invalid(resource, "body", "unprocessable", "Body cannot be blank")
        if len(body or "") > BODY_LIMIT:
            raise invalid(resource, "body", "custom", f"Body is too long (maximum is {BODY_LIMIT} characters)")
        return body
