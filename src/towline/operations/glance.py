"""The tickets' rows and the gist of the runtime, in plain SQL."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

from towline.home import Home
from towline.operations.heartbeats import beats, problems
from towline.operations.keys import known_repo
from towline.operations.reading import Reader, rows
from towline.operations.shapes import TicketRow

COLUMNS = tuple(TicketRow.__annotations__)
ORDER = "needs_person DESC, live DESC, updated_at DESC, key"
"""Those that need a person first, then the others under way, each the latest first."""
_SELECT, _KNOWN = f"SELECT {', '.join(COLUMNS)}", "FROM ticket WHERE status != 'idle'"


class Glance(NamedTuple):
    tickets: list[TicketRow]
    total: int
    hosts: list[str]
    """Where a daemon is running."""
    problems: list[str]
    paused: list[str]
    """The repositories in which no new request is taken."""


def as_rows(values: Iterable[Sequence[Any]]) -> list[TicketRow]:
    found = [dict(zip(COLUMNS, each, strict=False)) for each in values]
    for each in found:
        each["live"], each["needs_person"] = bool(each["live"]), bool(each["needs_person"])
    return cast(list[TicketRow], found)


def row(reader: Reader, key: str) -> TicketRow | None:
    return next(iter(as_rows(rows(reader, f"{_SELECT} {_KNOWN} AND key = :key", key=key))), None)


def glance(reader: Reader, home: Home, now: float, repo: str | None = None, most_over: int | None = None) -> Glance:
    """With at most `most_over` of the tickets that are over."""
    repo = known_repo(reader, repo)
    there = "AND repo = :repo" if repo else ""
    limit = "" if most_over is None else f"LIMIT (SELECT count(*) FROM ticket WHERE live {there}) + {most_over:d}"
    tickets = as_rows(rows(reader, f"{_SELECT} {_KNOWN} {there} ORDER BY {ORDER} {limit}", repo=repo))
    total = rows(reader, f"SELECT count(*) {_KNOWN} {there}", repo=repo)[0][0] if limit and tickets else len(tickets)
    paused = rows(reader, f"SELECT repo FROM job WHERE name = 'scan' AND paused {there} ORDER BY repo", repo=repo)
    heard = beats(reader, home, now)
    hosts = [beat.name for beat in heard if beat.state == "running"]
    return Glance(tickets, total, hosts, problems(heard, now), [name for (name,) in paused])
