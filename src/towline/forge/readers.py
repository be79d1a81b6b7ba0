"""Turns a reply's JSON into a value. A row declares the fields in use, and its `fact` says what is kept of them."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, Protocol, Self, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Reader = Callable[[bytes], T]


class Row(Protocol[T_co]):
    def fact(self) -> T_co: ...


class DatedRow(Row[T_co], Protocol[T_co]):
    updated_at: datetime


class Plain:
    """A row that is used as it comes."""

    __slots__ = ()

    def fact(self) -> Self:
        return self


@cache
def _adapter(row: Any, listed: bool) -> TypeAdapter[Any]:
    # Gitea sends null for some empty lists.
    return TypeAdapter(list[row] | None if listed else row)


def _parse(row: Any, body: bytes, *, listed: bool) -> Any:
    return _adapter(row, listed).validate_json(body)


def one(row: type[Row[T]]) -> Reader[T]:
    return lambda body: _parse(row, body, listed=False).fact()


def many(row: type[Row[T]]) -> Reader[list[T]]:
    return lambda body: [item.fact() for item in _parse(row, body, listed=True) or ()]


def raw(row: type[T]) -> Reader[list[T]]:
    return lambda body: _parse(row, body, listed=True) or []


def dated(row: type[DatedRow[T]]) -> Reader[list[tuple[float, T]]]:
    return lambda body: [(item.updated_at.timestamp(), item.fact()) for item in _parse(row, body, listed=True) or ()]
