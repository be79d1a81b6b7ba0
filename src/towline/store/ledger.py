"""Each agent run and what it cost, written as the gateway counts it so that no crash loses any."""

from sqlalchemy import Connection, case, func, select, update

from towline.core.budget import day_of, is_strangers_run
from towline.core.events import DayUse
from towline.core.ticket import Ticket
from towline.store.database import upsert
from towline.store.tables import run as table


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
    return connection.scalar(select(table.c.usd).where(table.c.id == run_id)) or 0.0


def today(connection: Connection, ticket: Ticket, now: float) -> DayUse:
    by_stranger = table.c.stranger.is_not(None)
    sums = (
        table.c.usd,
        case((table.c.counts, 1)),
        case((by_stranger, table.c.usd)),
        case((by_stranger & table.c.counts, 1)),
        case(((table.c.stranger == str(ticket.brief.author.id)) & table.c.counts, 1)),
    )
    query = select(*(func.coalesce(func.sum(part), 0) for part in sums))
    return DayUse(*connection.execute(query.where(table.c.repo == ticket.repo, table.c.day == day_of(now))).one())
