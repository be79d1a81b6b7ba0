"""The effects that have been decided and are not yet done."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, or_, select, update

from towline.core.effects import Effect
from towline.core.steps import SlotStep
from towline.core.ticket import Ticket
from towline.store.codec import EFFECT
from towline.store.tables import effect as table
from towline.store.tables import ticket as ticket_table

CONTINUING, NEW, UNASKED = 0, 1, 2


@dataclass(frozen=True)
class Pending:
    id: str
    repo: str
    number: int
    serial: int
    effect: Effect


def add(
    connection: Connection, ticket: Ticket, effects: tuple[tuple[int, Effect], ...], priority: int, now: float
) -> None:
    shared = {"key": ticket.key, "repo": ticket.repo, "priority": priority, "created_at": now}
    rows = [
        shared
        | {
            "id": f"{ticket.repo}#{ticket.post_key(serial)}",
            "serial": serial,
            "payload": EFFECT.dump_json(effect).decode(),
            "needs_slot": isinstance(effect, SlotStep),
        }
        for serial, effect in effects
    ]
    if rows:
        connection.execute(insert(table), rows)


def get(connection: Connection, effect_id: str, dispatch: str) -> Pending | None:
    """None if the effect is done, or has been dispatched anew since."""
    row = connection.execute(select(table).where(table.c.id == effect_id, table.c.dispatch == dispatch)).first()
    if row is None:
        return None
    return Pending(row.id, row.repo, int(row.key.rpartition("#")[2]), row.serial, EFFECT.validate_json(row.payload))


def remove(connection: Connection, effect_id: str, dispatch: str) -> bool:
    return connection.execute(delete(table).where(table.c.id == effect_id, table.c.dispatch == dispatch)).rowcount > 0


def dispatched(connection: Connection, host: str) -> list[Row[Any]]:
    columns = (table.c.id, table.c.key, table.c.repo, table.c.needs_slot, table.c.dispatch)
    return list(connection.execute(select(*columns).where(table.c.host == host)))


def waiting(connection: Connection, host: str, repos: Collection[str], *, for_slots: bool) -> list[Row[Any]]:
    """Oldest first, of the tickets that this host may work on."""
    query = (
        select(table.c.id, table.c.key, table.c.repo, table.c.needs_slot, table.c.priority)
        .join(ticket_table, ticket_table.c.key == table.c.key)
        .where(table.c.host.is_(None), table.c.repo.in_(repos))
        .where(or_(ticket_table.c.host.is_(None), ticket_table.c.host == host))
        .order_by(table.c.created_at, table.c.serial)
    )
    return list(connection.execute(query if for_slots else query.where(~table.c.needs_slot)))


def claim(connection: Connection, row: Row[Any], host: str, dispatch: str) -> bool:
    """A step that takes a slot also ties its ticket to the host, which then has its workspace."""
    free = update(table).where(table.c.id == row.id, table.c.host.is_(None))
    if not connection.execute(free.values(host=host, dispatch=dispatch)).rowcount:
        return False
    if row.needs_slot:
        unowned = update(ticket_table).where(ticket_table.c.key == row.key, ticket_table.c.host.is_(None))
        connection.execute(unowned.values(host=host))
    return True


def release(connection: Connection, effect_ids: Collection[str]) -> None:
    """Back to waiting, to be dispatched again."""
    connection.execute(update(table).where(table.c.id.in_(effect_ids)).values(host=None, dispatch=None))


def has_any(connection: Connection, repos: Collection[str], key: str | None = None) -> bool:
    query = select(table.c.id).where(table.c.key == key if key else table.c.repo.in_(repos))
    return connection.execute(query.limit(1)).first() is not None
