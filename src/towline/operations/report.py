"""What came of the work, what it cost, and where the time went."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from statistics import fmean, median
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, case, func, select

from towline.operations.shapes import Day, Outcomes, PhaseTime, Report
from towline.store.tables import history, run, ticket

DAY = 86400
MAX_DAYS = 3660
UNKNOWN = "unknown"
PHASE_SAMPLE = 500
"""Time in phase is taken over this many of the latest merged tickets, so that a long history costs no more."""


class _Group(NamedTuple):
    repo: str
    kind: str
    model: str


@dataclass
class _Tally:
    tickets: int = 0
    merged: int = 0
    rejected: int = 0
    open: int = 0
    usd: float = 0
    turns: int = 0
    """Of those that merged, as are the waits."""
    waits: list[float] = field(default_factory=list)


@dataclass
class _Count:
    groups: dict[_Group, _Tally] = field(default_factory=dict)
    merges: dict[str, float] = field(default_factory=dict)
    """When each merged ticket ended."""


def _streamed(connection: Connection, query: Executable) -> Iterator[Any]:
    """Thousands of rows at once would set the garbage collector off, which takes longer than all the rest."""
    return chain.from_iterable(connection.execute(query).partitions(200))


def _count(connection: Connection, days: range, repo: str | None) -> _Count:
    writers = select(run.c.key, run.c.model).where(run.c.role.in_(["dev", "fix"]), run.c.model.is_not(None))
    models = dict(_streamed(connection, writers.order_by(run.c.at)))
    columns = ("key", "repo", "kind", "ending", "live", "turn", "cost_usd", "started_at", "updated_at")
    chosen = [ticket.c.job == "change", ticket.c.round > 0, ticket.c.updated_at >= days.start * DAY]
    query = select(*(ticket.c[name] for name in columns)).where(*chosen, *([ticket.c.repo == repo] if repo else []))
    tallies, merges = defaultdict[tuple[str, str, str], _Tally](_Tally), {}
    for key, of, kind, ending, live, turn, usd, started_at, updated_at in _streamed(connection, query):
        tally = tallies[of, kind or UNKNOWN, models.get(key) or UNKNOWN]
        tally.tickets += 1
        tally.usd += usd
        if ending == "merged":
            merges[key] = updated_at
            tally.merged += 1
            tally.turns += turn
            if started_at:
                tally.waits.append(updated_at - started_at)
        else:
            tally.rejected += ending == "rejected"
            tally.open += live
    return _Count({_Group(*group): tally for group, tally in tallies.items()}, merges)


def _outcomes(name: str, tallies: Collection[_Tally]) -> Outcomes:
    tickets, merged, rejected, still_open, turns, usd = (
        sum(getattr(tally, figure) for tally in tallies)
        for figure in ("tickets", "merged", "rejected", "open", "turns", "usd")
    )
    waits = [wait for tally in tallies for wait in tally.waits]
    return {
        "name": name,
        "tickets": tickets,
        "merged": merged,
        "rejected": rejected,
        "other": tickets - merged - rejected - still_open,
        "open": still_open,
        "mean_turns": round(turns / merged, 2) if merged else None,
        "median_seconds_to_merge": round(median(waits), 1) if waits else None,
        "cost_usd": round(usd, 6),
        "cost_per_merge_usd": round(usd / merged, 6) if merged else None,
    }


def _by(part: str, count: _Count) -> list[Outcomes]:
    named = defaultdict(list)
    for group, tally in count.groups.items():
        named[getattr(group, part)].append(tally)
    return sorted((_outcomes(*each) for each in named.items()), key=lambda each: (-each["tickets"], each["name"]))


def _spend(connection: Connection, days: range, repo: str | None) -> dict[int, tuple[float, int]]:
    query = select(run.c.day, func.sum(run.c.usd), func.count(case((run.c.counts, 1)))).where(run.c.day >= days.start)
    rows = connection.execute((query.where(run.c.repo == repo) if repo else query).group_by(run.c.day))
    return {day: (usd, runs) for day, usd, runs in rows}


def _per_day(count: _Count, days: range, spend: dict[int, tuple[float, int]]) -> list[Day]:
    merged = Counter(int(at // DAY) for at in count.merges.values())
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


def _phases(connection: Connection, count: _Count) -> list[PhaseTime]:
    keys = sorted(count.merges, key=count.merges.__getitem__)[-PHASE_SAMPLE:]
    query = select(history.c.key, history.c.phase, history.c.status, history.c.at).where(history.c.key.in_(keys))
    rows = _streamed(connection, query.order_by(history.c.key, history.c.id))
    spent: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (key, phase, status, at), (next_key, _, _, until) in pairwise(rows):
        if key == next_key and status not in ("finished", "closed", "idle"):
            spent[phase][key] += until - at
    order = ("triage", "plan", "dev", "verify", "publish", "review", "feedback", "human_review", "merge")
    return [
        {"phase": phase, "tickets": len(spent[phase]), "mean_seconds": round(fmean(spent[phase].values()), 1)}
        for phase in order
        if phase in spent
    ]


def report(connection: Connection | None, days: int = 30, repo: str | None = None) -> Report:
    """Of the changes on which coding began and that moved in the last `days` UTC days, today included."""
    today = int(time.time() // DAY)
    span = range(today - days + 1, today + 1)
    count = _count(connection, span, repo) if connection else _Count()
    return {
        "days": days,
        "total": _outcomes("all", count.groups.values()),
        "by_repository": _by("repo", count),
        "by_kind": _by("kind", count),
        "by_model": _by("model", count),
        "per_day": _per_day(count, span, _spend(connection, span, repo) if connection else {}),
        "phases": _phases(connection, count) if connection else [],
    }
