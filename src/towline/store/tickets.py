"""Reading and saving tickets."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, func, insert, or_, select, update

from towline.core.stances import Finished
from towline.core.ticket import Ticket
from towline.store.codec import TICKET, parse_ticket
from towline.store.tables import history
from towline.store.tables import ticket as table

# Building a statement takes longer than running it, so those that every step needs are built once.
_STATE = select(table.c.state).where(table.c.key == bindparam("which"))
_SAVE = update(table).where(table.c.key == bindparam("which"))
_SAVE_NEWS = _SAVE.values(unshown=func.coalesce(table.c.unshown, 0) + 1)
_ADD_HISTORY = insert(history)
_TRACKED = select(table.c.number, table.c.pr, table.c.live, table.c.phase, table.c.status).where(
    table.c.repo == bindparam("repo"),
    or_(
        table.c.number.in_(bindparam("numbers")),
        table.c.pr.in_(bindparam("numbers")),
        table.c.live & table.c.head.in_(bindparam("commits")),
    ),
)


def get(connection: Connection, key: str) -> Ticket | None:
    state = connection.scalar(_STATE, {"which": key})
    return parse_ticket(key, state) if state else None


def get_many(connection: Connection, keys: Collection[str]) -> dict[str, Ticket]:
    rows = connection.execute(select(table.c.key, table.c.state).where(table.c.key.in_(keys)))
    return {key: parse_ticket(key, state) for key, state in rows if state}


def lock(connection: Connection, repo: str, number: int, now: float) -> Ticket:
    """The ticket, or a blank one. A writing transaction holds off all other writers until it ends."""
    key = f"{repo}#{number}"
    if (row := connection.execute(_STATE, {"which": key}).first()) is None:
        connection.execute(insert(table), {"key": key, "repo": repo, "number": number, "status": "idle"})
    return parse_ticket(key, row.state) if row and row.state else Ticket(repo, number, born=int(now))


def summary(ticket: Ticket) -> dict[str, Any]:
    publication = ticket.publication
    return {
        "job": ticket.job,
        "phase": ticket.phase,
        "status": ticket.status,
        "reason": ticket.reason,
        "title": ticket.brief.title,
        "url": ticket.brief.url,
        "kind": ticket.kind,
        "ending": ticket.stance.ending if isinstance(ticket.stance, Finished) else None,
        "pr": ticket.pull,
        "head": publication.commit if publication else None,
        "round": ticket.round,
        "turn": ticket.turn,
        "agent_runs": ticket.spend.runs,
        "cost_usd": round(ticket.spend.usd, 6),
        "live": ticket.is_live,
        "needs_person": ticket.needs_person,
    }


def save(connection: Connection, before: Ticket, after: Ticket, event: str, now: float) -> bool:
    """Returns whether anything that people see has changed."""
    values = summary(after)
    is_news = values != summary(before) or (after.gate, after.children) != (before.gate, before.children)
    if is_news:
        values["updated_at"] = now
    if after.is_live and not before.is_live:
        values["started_at"] = now
    values |= {"state": TICKET.dump_json(after).decode(), "wake_at": after.wake_at}
    connection.execute(_SAVE_NEWS if is_news else _SAVE, values | {"which": after.key})
    entry = {"phase": after.phase, "status": after.status, "reason": after.reason}
    if entry != {"phase": before.phase, "status": before.status, "reason": before.reason}:
        connection.execute(_ADD_HISTORY, entry | {"key": after.key, "at": now, "event": event})
    return is_news


def note_fault(connection: Connection, key: str, reason: str, now: float) -> None:
    """For a ticket on which nothing can be decided. The next decision that succeeds overwrites this."""
    values = {"status": "blocked", "reason": reason, "needs_person": True, "updated_at": now}
    connection.execute(update(table).where(table.c.key == key, table.c.live).values(values))


def changed_since(connection: Connection, since: float) -> list[str]:
    return list(connection.scalars(select(table.c.key).where(table.c.updated_at >= since)))


def tracked(
    connection: Connection, repo: str, numbers: Collection[int], commits: Collection[str] = ()
) -> list[Row[Any]]:
    """The tickets whose issue, pull request or published commit is among these."""
    return list(connection.execute(_TRACKED, {"repo": repo, "numbers": list(numbers), "commits": list(commits)}))


def _served_by(host: str | None, repos: Collection[str]) -> ColumnElement[bool]:
    in_repos = table.c.repo.in_(repos)
    return in_repos & or_(table.c.host.is_(None), table.c.host == host) if host else in_repos


def live(connection: Connection, host: str | None, repos: Collection[str]) -> list[Row[Any]]:
    """With a host, not those that another one has."""
    columns = (
        table.c.repo,
        table.c.number,
        table.c.phase,
        table.c.status,
        table.c.pr,
        table.c.head,
        table.c.updated_at,
    )
    return list(connection.execute(select(*columns).where(table.c.live, _served_by(host, repos))))


def timers(connection: Connection, host: str, repos: Collection[str], before: float) -> list[Row[Any]]:
    query = select(table.c.repo, table.c.number, table.c.wake_at)
    return list(connection.execute(query.where(table.c.wake_at <= before, _served_by(host, repos))))


def unshown(connection: Connection, repo: str) -> list[int]:
    return list(connection.scalars(select(table.c.number).where(table.c.repo == repo, table.c.unshown > 0)))


def to_show(connection: Connection, key: str) -> tuple[Ticket | None, int]:
    """The ticket, and a count of its changes to hand back to `mark_shown`."""
    changes = connection.scalar(select(table.c.unshown).where(table.c.key == key))
    return get(connection, key), changes or 0


def mark_shown(connection: Connection, key: str, changes: int) -> None:
    left = case((table.c.unshown > changes, table.c.unshown - changes), else_=0)
    connection.execute(update(table).where(table.c.key == key).values(unshown=left))
