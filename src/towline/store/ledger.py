"""Each agent run and what it cost, written as the gateway counts it so that no crash loses any."""

from sqlalchemy import Connection, bindparam, case, func, select, update

from towline.core.budget import day_of, is_strangers_run
from towline.core.events import DayUse
from towline.core.ticket import Ticket
from towline.store.database import upsert
from towline.store.tables import run as table

_COST = select(table.c.usd).where(table.c.id == bindparam("id"))
_BY_STRANGER = table.c.stranger.is_not(None)
_PARTS_OF_DAY_USE = (
    table.c.usd,
    case((table.c.counts, 1)),
    case((_BY_STRANGER, table.c.usd)),
    case((_BY_STRANGER & table.c.counts, 1)),
    case(((table.c.stranger == bindparam("author")) & table.c.counts, 1)),
)
_TODAY = select(*(func.coalesce(func.sum(part), 0) for part in _PARTS_OF_DAY_USE)).where(
    table.c.repo == bindparam("repo"), table.c.day == bindparam("day")
)


def _stranger(ticket: Ticket) -> str | None:
    return str(ticket.brief.author.id) if is_strangers_run(ticket) else None


def open_run(connection: Connection, run_id: str, ticket: Ticket, role: str, now: float) -> None:
    row = {"id": run_id, "key": ticket.key, "repo": ticket.repo, "role": role, "day": day_of(now), "at": now}
    upsert(connection, table, [row | {"usd": 0, "tokens": 0, "counts": True, "stranger": _stranger(ticket)}], keep=True)


def charge(connection: Connection, run_id: str, model: str, usd: float, tokens: int) -> None:
    values = {"model": model, "usd": table.c.usd + usd, "tokens": table.c.tokens + tokens}
    connection.execute(update(table).where(table.c.id == run_id).values(values))


def discount(connection: Connection, run_id: str) -> None:
    """A run that an outage cut short keeps its cost, but is not one of the day's runs."""
    connection.execute(update(table).where(table.c.id == run_id).values(counts=False))


def cost(connection: Connection, run_id: str) -> float:
    return connection.scalar(_COST, {"id": run_id}) or 0.0


def today(connection: Connection, ticket: Ticket, now: float) -> DayUse:
    values = {"repo": ticket.repo, "day": day_of(now), "author": str(ticket.brief.author.id)}
    return DayUse(*connection.execute(_TODAY, values).one())
