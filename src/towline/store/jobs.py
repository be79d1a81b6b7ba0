"""Scheduled jobs: what operators see of them and ask of them, and which host is running each."""

import json
import time
from collections.abc import Mapping
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, Executable, Row, bindparam, delete, or_, select, update

from towline.errors import Refusal
from towline.store.database import upsert
from towline.store.tables import host as host_table
from towline.store.tables import job as table
from towline.store.tables import repository as repository_table

SCAN, CLEAN_UP = "scan", "clean-up"
BUILT_IN = {SCAN: "continuous", CLEAN_UP: "every 1h"}
HOST_SILENCE = 30.0
"""A host that has been silent for this many seconds holds nothing."""
Moment = float | ColumnElement[float]


def _is_held(now: Moment) -> ColumnElement[bool]:
    alive = select(host_table.c.id).where(host_table.c.heartbeat > now - HOST_SILENCE)
    return table.c.host.is_not(None) & table.c.host.in_(alive)


def _is_due(now: Moment) -> ColumnElement[bool]:
    """A job that still names a host has begun and not ended."""
    return or_(table.c.triggered, table.c.host.is_not(None), ~table.c.paused & (table.c.next_at <= now))


def _the(repo: str, name: str) -> ColumnElement[bool]:
    return (table.c.repo == repo) & (table.c.name == name)


def _blank(repo: str, name: str, schedule: str) -> dict[str, Any]:
    return {"repo": repo, "name": name, "schedule": schedule, "paused": False, "triggered": False, "failures": 0}


def listing(connection: Connection) -> list[dict[str, Any]]:
    """Ready for JSON. `state` is running, triggered, paused, failing or scheduled."""
    query = select(table, _is_held(time.time()).label("running")).order_by(table.c.repo, table.c.name)
    return [_shown(row) for row in connection.execute(query)]


def _shown(row: Row[Any]) -> dict[str, Any]:
    states = {"running": row.running, "triggered": row.triggered, "paused": row.paused, "failing": row.error}
    columns = ("repo", "name", "schedule", "paused", "triggered", "last_at", "failures", "error")
    return {column: getattr(row, column) for column in columns} | {
        "state": next((state for state, holds in states.items() if holds), "scheduled"),
        "running": bool(row.running),
        "next_at": None if row.paused else row.next_at,
        "result": json.loads(row.memory or "{}").get("result"),
    }


def pause(connection: Connection, name: str, repo: str | None = None) -> list[str]:
    """Like `resume` and `trigger`, it returns the repositories that have the job."""
    return _order(connection, name, repo, paused=True)


def resume(connection: Connection, name: str, repo: str | None = None) -> list[str]:
    return _order(connection, name, repo, paused=False)


def trigger(connection: Connection, name: str, repo: str | None = None) -> list[str]:
    """Runs the job once, even if it is paused. If it is running, that is after the present run."""
    return _order(connection, name, repo, triggered=True)


def _order(connection: Connection, name: str, repo: str | None, **values: bool) -> list[str]:
    name, repo = name.strip().lower(), repo and repo.strip().lower()
    registered = list(connection.scalars(select(repository_table.c.name).order_by(repository_table.c.name)))
    if not registered:
        raise Refusal("No repository is registered, so there are no jobs. Run `towline init` in a checkout.")
    if repo and repo not in registered:
        raise Refusal(f"{repo[:100]!r} is not registered. `towline list` shows the repositories.")
    repos = [repo] if repo else registered
    # So that a repository can be paused before its daemon has ever run.
    upsert(connection, table, [_blank(each, *job) for each in repos for job in BUILT_IN.items()], keep=True)
    known = connection.execute(select(table.c.repo, table.c.name).where(table.c.repo.in_(repos))).all()
    if not (having := sorted(row.repo for row in known if row.name == name)):
        raise Refusal(f"There is no job {name[:100]!r}. The jobs are {', '.join(sorted({row.name for row in known}))}.")
    connection.execute(update(table).where(table.c.repo.in_(having), table.c.name == name).values(values))
    return having


def define(connection: Connection, repo: str, wanted: Mapping[str, tuple[str, float | None]]) -> None:
    """`wanted` gives each job's schedule and first run. A job whose schedule is as before keeps its next run."""
    rows = {row.name: row for row in connection.execute(select(table).where(table.c.repo == repo))}
    for name, (schedule, first_at) in wanted.items():
        if (row := rows.get(name)) is None:
            upsert(connection, table, [_blank(repo, name, schedule) | {"next_at": first_at}], keep=True)
        elif row.schedule != schedule or (first_at and row.next_at is None):
            connection.execute(update(table).where(_the(repo, name)).values(schedule=schedule, next_at=first_at))
    if gone := rows.keys() - wanted.keys():
        connection.execute(delete(table).where(table.c.repo == repo, table.c.name.in_(gone)))


def _may_claim(host: str, now: Moment) -> ColumnElement[bool]:
    return _is_due(now) & (~_is_held(now) | (table.c.host == host))


def notable(connection: Connection, host: str, now: float, cleaned_at: float) -> list[Row[Any]]:
    """The jobs that are due, the paused scans, and the clean-ups that ended after `cleaned_at`. Mostly none."""
    return list(connection.execute(_notable(host), {"now": now, "cleaned_at": cleaned_at}))


@cache
def _notable(host: str) -> Executable:
    # It is asked twice a second, and building it costs more than running it.
    due = _may_claim(host, bindparam("now", type_=Double))
    paused = (table.c.name == SCAN) & table.c.paused
    cleaned = (table.c.name == CLEAN_UP) & (table.c.last_at > bindparam("cleaned_at"))
    columns = (table.c.repo, table.c.name, table.c.paused, table.c.last_at, due.label("due"))
    return select(*columns).where(due | paused | cleaned)


def claim(connection: Connection, repo: str, name: str, host: str, now: float) -> Row[Any] | None:
    """None if the job is no longer due, or another host was first."""
    taking = update(table).where(_the(repo, name), _may_claim(host, now)).values(host=host, triggered=False)
    return connection.execute(taking.returning(table)).first()


def note(connection: Connection, repo: str, name: str, holder: str, /, **columns: object) -> bool:
    """False, and nothing is written, if the job has passed to another host or is gone."""
    held = update(table).where(_the(repo, name), table.c.host == holder)
    return connection.execute(held.values(columns)).rowcount > 0


def note_scans(connection: Connection, scans: Mapping[str, tuple[float | None, str | None]]) -> None:
    """When each repository was last read, and what has gone wrong since."""
    for repo, (at, error) in scans.items():
        values = {"error": error, "failures": int(bool(error))} | ({"last_at": at} if at else {})
        connection.execute(update(table).where(_the(repo, SCAN)).values(values))
