"""What came of the work, what it cost, and where the time went."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from towline.operations.shapes import Day, Outcomes, PhaseTime, Report
from towline.store.tables import history, run, ticket

DAY = 86400
MAX_DAYS = 3660
UNKNOWN = "unknown"
PHASE_SAMPLE = 500
"""Time in phase is taken over this many of the latest merged tickets, so that a long history costs no more."""


class _Work(NamedTuple):
    key: str
    repo: str
    kind: str | None
    ending: str | None
    live: bool
    turn: int
    usd: float
    started_at: float | None
    updated_at: float


def _outcomes(name: str, works: Sequence[_Work]) -> Outcomes:
    merged = [work for work in works if work.ending == "merged"]
    rejected, still_open = sum(work.ending == "rejected" for work in works), sum(work.live for work in works)
    waits = [work.updated_at - work.started_at for work in merged if work.started_at]
    cost = sum(work.usd for work in works)
    return {
        "name": name,
        "tickets": len(works),
        "merged": len(merged),
        "rejected": rejected,
        "other": len(works) - len(merged) - rejected - still_open,
        "open": still_open,
        "mean_turns": round(fmean(work.turn for work in merged), 2) if merged else None,
        "median_seconds_to_merge": round(median(waits), 1) if waits else None,
        "cost_usd": round(cost, 6),
        "cost_per_merge_usd": round(cost / len(merged), 6) if merged else None,
    }


def _grouped(works: Sequence[_Work], name_of: Callable[[_Work], str | None]) -> list[Outcomes]:
    groups = defaultdict(list)
    for work in works:
        groups[name_of(work) or UNKNOWN].append(work)
    return sorted((_outcomes(*group) for group in groups.items()), key=lambda each: (-each["tickets"], each["name"]))


def _spend(connection: Connection, days: range, repo: str | None) -> dict[int, tuple[float, int]]:
    query = select(run.c.day, func.sum(run.c.usd), func.count(case((run.c.counts, 1)))).where(run.c.day >= days.start)
    rows = connection.execute((query.where(run.c.repo == repo) if repo else query).group_by(run.c.day))
    return {day: (usd, runs) for day, usd, runs in rows}


def _per_day(works: Sequence[_Work], days: range, spend: dict[int, tuple[float, int]]) -> list[Day]:
    merged = Counter(int(work.updated_at // DAY) for work in works if work.ending == "merged")
    spent = defaultdict(lambda: (0.0, 0), spend)
    return [
        {
            "date": time.strftime("%Y-%m-%d", time.gmtime(day * DAY)),
            "merged": merged[day],
            "usd": round(spent[day][0], 6),
            "runs": spent[day][1],
        }
        for day in days
    ]


def _phases(connection: Connection, works: Sequence[_Work]) -> list[PhaseTime]:
    latest = sorted((work for work in works if work.ending == "merged"), key=lambda work: work.updated_at)
    keys = [work.key for work in latest[-PHASE_SAMPLE:]]
    query = select(history.c.key, history.c.phase, history.c.status, history.c.at).where(history.c.key.in_(keys))
    rows = connection.execute(query.order_by(history.c.key, history.c.id)).all()
    spent: defaultdict[str, Any] = defaultdict(Counter)
    for (key, phase, status, at), (next_key, _, _, until) in pairwise(rows):
        if key == next_key and status not in ("finished", "closed", "idle"):
            spent[phase][key] += until - at
    order = ("triage", "plan", "dev", "verify", "publish", "review", "feedback", "human_review", "merge")
    return [
        {"phase": phase, "tickets": len(spent[phase]), "mean_seconds": round(fmean(spent[phase].values()), 1)}
        for phase in order
        if phase in spent
    ]


def _works(connection: Connection, days: range, repo: str | None) -> tuple[list[_Work], dict[str, str]]:
    """With the model that last wrote each one's code."""
    chosen: list[ColumnElement[bool]] = [ticket.c.job == "change", ticket.c.round > 0]
    chosen += [ticket.c.updated_at >= days.start * DAY, *([ticket.c.repo == repo] if repo else [])]
    columns = ("key", "repo", "kind", "ending", "live", "turn", "cost_usd", "started_at", "updated_at")
    works = connection.execute(select(*(ticket.c[name] for name in columns)).where(*chosen)).all()
    writers = select(run.c.key, run.c.model).where(run.c.role.in_(["dev", "fix"]), run.c.model.is_not(None))
    writers = writers.order_by(run.c.at)
    return list(map(_Work._make, works)), dict(connection.execute(writers).all())


def report(connection: Connection | None, days: int = 30, repo: str | None = None) -> Report:
    """Of the changes on which coding began and that moved in the last `days` UTC days, today included."""
    today = int(time.time() // DAY)
    span = range(today - days + 1, today + 1)
    works, models = _works(connection, span, repo) if connection else ([], {})
    return {
        "days": days,
        "total": _outcomes("all", works),
        "by_repository": _grouped(works, lambda work: work.repo),
        "by_kind": _grouped(works, lambda work: work.kind),
        "by_model": _grouped(works, lambda work: models.get(work.key)),
        "per_day": _per_day(works, span, _spend(connection, span, repo) if connection else {}),
        "phases": _phases(connection, works) if connection else [],
    }
