"""The tickets and the daemons' heartbeats, in plain SQL: loading SQLAlchemy would take most of `status`'s time."""

import json
import os
import socket
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, Literal, cast

from towline.home import Home
from towline.operations.shapes import TicketRow
from towline.store.revisions import REVISIONS

STALE_SECONDS = 15.0
COLUMNS = tuple(TicketRow.__annotations__)
ORDER = "needs_person DESC, live DESC, updated_at DESC, key"
"""Those that need a person first, then the others under way, each the latest first."""

Query = Callable[[str], Iterable[Sequence[Any]]]


@dataclass(frozen=True)
class Beat:
    """What a daemon last said of itself."""

    id: str
    name: str
    at: float
    slots: int
    state: Literal["running", "stale", "not_running"]
    repositories: dict[str, dict[str, Any]]
    unreadable: dict[str, str]


def _has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def beats(query: Query, home: Home, now: float) -> list[Beat]:
    here = home.path / "host"
    our_id = here.read_text().strip() if here.exists() else None
    found = []
    for id, name, at, slots, text in query("SELECT id, name, heartbeat, slots, report FROM host ORDER BY name, id"):
        state: Literal["running", "stale", "not_running"] = "running" if now - at <= STALE_SECONDS else "stale"
        try:
            report = dict(json.loads(text))
        except (ValueError, TypeError):
            report, state = {}, "stale"
        # A process id means something only on its own machine, and a container has a name of its own.
        if not at or ((id, name) == (our_id, socket.gethostname()) and "pid" in report and _has_ended(report["pid"])):
            state = "not_running"
        found.append(Beat(id, name, at, slots, state, report.get("repositories", {}), report.get("unreadable", {})))
    return found


def problems(heard: list[Beat], now: float) -> list[str]:
    """Everything that the heartbeats show to be wrong."""
    found = [] if any(beat.state != "not_running" for beat in heard) else ["Towline is not running"]
    for beat in heard:
        if beat.state == "stale":
            found.append(f"The daemon on {beat.name} has not reported for {now - beat.at:.0f} s")
        elif beat.state == "running":
            found += [f"{name}: {said['error']}" for name, said in beat.repositories.items() if said.get("error")]
            found += [f"{key} cannot be read: {error}" for key, error in beat.unreadable.items()]
    return list(dict.fromkeys(found))


def as_rows(rows: Iterable[Sequence[Any]]) -> list[TicketRow]:
    found = [dict(zip(COLUMNS, row, strict=False)) for row in rows]
    for row in found:
        row["live"], row["needs_person"] = bool(row["live"]), bool(row["needs_person"])
    return cast(list[TicketRow], found)


def glance(home: Home, now: float, most_over: int | None = None) -> tuple[list[TicketRow], int, list[Beat]]:
    """The tickets, with at most `most_over` of those that are over; how many there are in all; and the heartbeats."""
    known = "FROM ticket WHERE status != 'idle'"
    limit = "" if most_over is None else f"LIMIT (SELECT count(*) FROM ticket WHERE live) + {most_over:d}"

    def read(query: Query) -> tuple[list[TicketRow], int, list[Beat]]:
        rows = as_rows(query(f"SELECT {', '.join(COLUMNS)} {known} ORDER BY {ORDER} {limit}"))
        ((total,),) = query(f"SELECT count(*) {known}") if limit else [(len(rows),)]
        return rows, total, beats(query, home, now)

    file = home.database_url.removeprefix("sqlite:///")
    if file != home.database_url and os.access(file, os.R_OK):
        # Whatever is wrong with the store, `reading` has the words for it.
        with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as plain:
            if plain.execute("SELECT version_num FROM alembic_version").fetchone() == (REVISIONS[-1],):
                return read(plain.execute)

    from towline.operations.views import reading

    with reading(home) as connection:
        return read(connection.exec_driver_sql) if connection else ([], 0, [])
