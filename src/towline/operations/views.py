"""Lists of tickets, from the store alone, with or without a daemon."""

from sqlalchemy import ColumnElement, Connection, func, or_, select, text

from towline.operations.glance import COLUMNS, ORDER, as_rows
from towline.operations.shapes import Counts, TicketPage, TicketRow
from towline.store.tables import ticket

KNOWN = ticket.c.status != "idle"
"""An idle row only remembers comments that were answered. It is not a ticket that anybody asked for."""
ROWS = select(*(ticket.c[name] for name in COLUMNS)).where(KNOWN)


def tickets(
    connection: Connection,
    *,
    limit: int = 100,
    offset: int = 0,
    repo: str | None = None,
    live: bool | None = None,
    needs_person: bool | None = None,
    status: str | None = None,
    phase: str | None = None,
    search: str | None = None,
) -> TicketPage:
    """Those that need a person first, then the others under way. `search` looks in the key, title and reason."""
    words = {"repo": repo, "status": status, "phase": phase}
    filters: list[ColumnElement[bool]] = [
        ticket.c[name] == word.strip().lower() for name, word in words.items() if word
    ]
    filters += [ticket.c[name] == on for name, on in (("live", live), ("needs_person", needs_person)) if on is not None]
    if search := (search or "").strip():
        texts = (ticket.c.key, ticket.c.title, ticket.c.reason)
        filters.append(or_(*(column.icontains(search, autoescape=True) for column in texts)))
    rows = connection.execute(ROWS.where(*filters).order_by(text(ORDER)).limit(limit).offset(offset))
    found = as_rows(rows)
    is_last_page = len(found) < limit and (found or not offset)
    count = select(func.count()).select_from(ticket).where(KNOWN, *filters)
    total = offset + len(found) if is_last_page else connection.execute(count).scalar_one()
    return {"tickets": found, "total": total, "offset": offset}


def changed_since(connection: Connection, moment: float) -> list[TicketRow]:
    # Naming both values of `live` lets the index on liveness serve.
    recent = ROWS.where(ticket.c.live.in_([False, True]), ticket.c.updated_at >= moment)
    return as_rows(connection.execute(recent.order_by(ticket.c.updated_at)))


def counts(connection: Connection) -> Counts:
    groups = (ticket.c.status, ticket.c.live, ticket.c.needs_person)
    found: Counts = {"total": 0, "live": 0, "needs_person": 0, "by_status": {}}
    for status, live, needs_person, count in connection.execute(
        select(*groups, func.count()).where(KNOWN).group_by(*groups)
    ):
        found["total"] += count
        found["live"] += count if live else 0
        found["needs_person"] += count if needs_person else 0
        found["by_status"][status] = found["by_status"].get(status, 0) + count
    return found
