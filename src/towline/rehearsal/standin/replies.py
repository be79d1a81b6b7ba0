"""The ways to answer a request."""

import functools
import json
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class Reply:
    content: Any = None
    """Bytes go out as they are, None as nothing, and anything else as JSON."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    @functools.cached_property
    def body(self) -> bytes:
        if self.content is None or isinstance(self.content, bytes):
            return self.content or b""
        return json.dumps(self.content, separators=(",", ":"), ensure_ascii=False).encode(errors="replace")


class Refused(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None, **more: object) -> None:
        content = {"message": message, **more, "documentation_url": "https://docs.github.com/rest"}
        self.reply = Reply(content | {"status": str(status)}, status, headers or {})
        self.message = message


def invalid(resource: str, field: str, code: str = "invalid", message: str | None = None) -> Refused:
    error = {"resource": resource, "field": field, "code": code, "message": message}
    return Refused(422, "Validation Failed", errors=[{key: value for key, value in error.items() if value}])


def unprocessable(message: str) -> Refused:
    """The review routes list their errors as plain strings."""
    return Refused(422, "Unprocessable Entity", errors=[message])


def found(thing: T | None, message: str = "Not Found") -> T:
    if thing is None:
        raise Refused(404, message)
    return thing
