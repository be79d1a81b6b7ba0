"""How the daemons, the repositories and the jobs stand. What is stale or missing is never called healthy."""

import os
import time
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, Row, case, func, select

from towline.errors import Problem
from towline.home import Home
from towline.operations import views
from towline.operations.heartbeats import Beat, beats, problems
from towline.operations.shapes import Host, Job, Repository, RepositoryState, Runtime
from towline.store import jobs as schedule
from towline.store import repositories as registry
from towline.store.tables import effect, repository, run, ticket

DAY = 86400


def _heard(connection: Connection, home: Home) -> list[Beat]:
    return beats(connection, home, time.time())


def _serving(heard: list[Beat], repo: str, state: str = "running") -> list[Beat]:
    return [beat for beat in heard if beat.state == state and repo in beat.repositories]


def is_served(connection: Connection, home: Home, repo: str) -> bool:
    return bool(_serving(_heard(connection, home), repo))


def jobs(connection: Connection, home: Home) -> list[Job]:
    heard, found = _heard(connection, home), cast(list[Job], schedule.listing(connection))
    for job in found:
        if not job["paused"] and not _serving(heard, job["repo"]):
            job["state"] = "not_running"
    return found


def _failures(listed: list[Job]) -> list[Job]:
    """The scan's own error is in its daemon's report already."""
    return [job for job in listed if job["state"] == "failing" and job["name"] != schedule.SCAN]


def _unserved(config: Path) -> tuple[RepositoryState, str]:
    from towline.settings.load import load

    if not os.access(config.parent, os.F_OK):
        return "missing", f"{config.parent} is gone"
    if not os.access(config, os.F_OK):
        return "unconfigured", f"There is no {config}; `towline init` writes it"
    try:
        load(config)
    except Problem as problem:
        return "error", str(problem)
    return "not_running", "No daemon serves it; `towline run --all` does"


def _state(row: Row[Any], heard: list[Beat], own_jobs: list[Job]) -> tuple[RepositoryState, str]:
    if not (serving := _serving(heard, row.name)):
        if silent := _serving(heard, row.name, "stale"):
            return "stale", f"The daemon on {silent[0].name} has not reported for {time.time() - silent[0].at:.0f} s"
        if any(beat.state == "stale" and not beat.repositories for beat in heard):
            return "stale", "A daemon's last report cannot be read"
        return _unserved(Path(row.config))
    errors = [beat.repositories[row.name].get("error") for beat in serving]
    errors += [f"The job {each['name']} fails: {each['error']}" for each in _failures(own_jobs)]
    if error := next(filter(None, errors), None):
        return "error", error
    if any(each["name"] == schedule.SCAN and each["paused"] for each in own_jobs):
        return "paused", "New requests wait for `towline resume`; accepted work goes on"
    return "running", f"Served on {', '.join(beat.name for beat in serving)}"


def repositories(connection: Connection, home: Home) -> list[Repository]:
    heard, every_job = _heard(connection, home), jobs(connection, home)
    spent = select(run.c.repo, func.sum(run.c.usd), func.count(case((run.c.counts, 1))))
    names = select(repository.c.name)
    spent = spent.where(run.c.repo.in_(names), run.c.day == int(time.time() // DAY)).group_by(run.c.repo)
    today = {repo: (usd, runs) for repo, usd, runs in connection.execute(spent)}
    under_way = select(ticket.c.repo, func.count(), func.count(case((ticket.c.needs_person, 1))))
    under_way = under_way.where(ticket.c.live.in_([True])).group_by(ticket.c.repo)
    live = {repo: (count, needy) for repo, count, needy in connection.execute(under_way)}
    found: list[Repository] = []
    for row in registry.registered(connection):
        state, reason = _state(row, heard, [each for each in every_job if each["repo"] == row.name])
        reports = [beat.repositories[row.name] for beat in _serving(heard, row.name)]
        said = max(reports, key=lambda report: report.get("scanned_at") or 0, default={})
        (usd, runs), budget = today.get(row.name, (0.0, 0)), said.get("budget") or {}
        found.append(
            {
                "name": row.name,
                "config": row.config,
                "state": state,
                "reason": reason,
                "scanned_at": said.get("scanned_at") or row.scanned_at,
                "quota": said.get("quota"),
                "spend": {
                    "usd": round(usd, 6),
                    "runs": runs,
                    "day_usd": budget.get("day_usd"),
                    "day_runs": budget.get("day_runs"),
                },
                "live": live.get(row.name, (0, 0))[0],
                "needs_person": live.get(row.name, (0, 0))[1],
            }
        )
    return found


def runtime(connection: Connection, home: Home) -> Runtime:
    now, heard, every_job = time.time(), _heard(connection, home), jobs(connection, home)
    holders = select(effect.c.host, func.count()).where(effect.c.needs_slot).group_by(effect.c.host)
    busy = dict(connection.execute(holders).all())
    hosts: list[Host] = [
        {
            "id": beat.id,
            "name": beat.name,
            "state": beat.state,
            "heartbeat": beat.at or None,
            "slots": beat.slots,
            "busy": busy.get(beat.id, 0) if beat.state == "running" else 0,
        }
        for beat in heard
    ]
    wrong = problems(heard, now)
    wrong += [f"{j['repo']}: the job {j['name']} fails: {j['error']}" for j in _failures(every_job)]
    return {
        "at": now,
        "healthy": not wrong,
        "problems": wrong,
        "counts": views.counts(connection),
        "hosts": hosts,
        "repositories": repositories(connection, home),
        "jobs": every_job,
    }
