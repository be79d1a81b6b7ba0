"""The effects that have been decided and are not yet done."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, exists, insert, or_, select, update

from towline.core.effects import Effect, React
from towline.core.steps import ActiveStep, SlotStep
from towline.core.ticket import Ticket
from towline.store.codec import EFFECT
from towline.store.tables import effect as table
from towline.store.tables import ticket as ticket_table

CONTINUING, NEW, UNASKED, CHILDS_REVIEW = 0, 1, 2, 3
LONGEST_REST = 3600

_earlier = table.alias()
_BEHIND_ANOTHER = exists().where(
    table.c.in_turn, _earlier.c.in_turn, _earlier.c.key == table.c.key, _earlier.c.serial < table.c.serial
)
# Admission runs these in every transaction, and building a query takes longer than running it.
_DISPATCHED = select(table.c.id, table.c.key, table.c.repo, table.c.needs_slot, table.c.dispatch).where(
    table.c.host == bindparam("host")
)
_WAITING = (
    select(table.c.id, table.c.key, table.c.repo, table.c.needs_slot, table.c.priority)
    .join(ticket_table, ticket_table.c.key == table.c.key)
    .where(table.c.host.is_(None), table.c.repo.in_(bindparam("repos", expanding=True)))
    .where(or_(ticket_table.c.host.is_(None), ticket_table.c.host == bindparam("host")))
    .where(or_(table.c.not_before.is_(None), table.c.not_before <= bindparam("now")), ~_BEHIND_ANOTHER)
    .order_by(table.c.created_at, table.c.serial)
)
_WAITING_WITHOUT_SLOT = _WAITING.where(~table.c.needs_slot)
_THIS_DISPATCH = table.c.id == bindparam("id"), table.c.dispatch == bindparam("dispatch")
_ADD, _GET, _REMOVE = insert(table), select(table).where(*_THIS_DISPATCH), delete(table).where(*_THIS_DISPATCH)
_CLAIM = update(table).where(table.c.id == bindparam("which"))
_TIE = update(ticket_table).where(ticket_table.c.key == bindparam("which"))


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
            "id": ticket.effect_id(serial),
            "serial": serial,
            "payload": EFFECT.dump_json(effect).decode(),
            "needs_slot": isinstance(effect, SlotStep),
            "in_turn": not isinstance(effect, ActiveStep | React),
        }
        for serial, effect in effects
    ]
    if rows:
        connection.execute(_ADD, rows)


def get(connection: Connection, effect_id: str, dispatch: str) -> Pending | None:
    """None if the effect is done, or has been dispatched anew since."""
    row = connection.execute(_GET, {"id": effect_id, "dispatch": dispatch}).first()
    if row is None:
        return None
    return Pending(row.id, row.repo, int(row.key.rpartition("#")[2]), row.serial, EFFECT.validate_json(row.payload))


def remove(connection: Connection, effect_id: str, dispatch: str) -> bool:
    return connection.execute(_REMOVE, {"id": effect_id, "dispatch": dispatch}).rowcount > 0


def dispatched(connection: Connection, host: str) -> list[Row[Any]]:
    return list(connection.execute(_DISPATCHED, {"host": host}))


def waiting(connection: Connection, host: str, repos: Collection[str], *, for_slots: bool) -> list[Row[Any]]:
    """Oldest first, of the tickets that this host may work on. A ticket's comments appear in the order decided."""
    values = {"host": host, "repos": list(repos), "now": time.time()}
    return list(connection.execute(_WAITING if for_slots else _WAITING_WITHOUT_SLOT, values))


def any_waits(connection: Connection) -> bool:
    return connection.execute(select(table.c.id).where(table.c.host.is_(None)).limit(1)).first() is not None


def claim(connection: Connection, row: Row[Any], host: str, dispatch: str) -> None:
    """A step that takes a slot also ties its ticket to the host, which then has its workspace."""
    connection.execute(_CLAIM, {"which": row.id, "host": host, "dispatch": dispatch})
    if row.needs_slot:
        connection.execute(_TIE, {"which": row.key, "host": host})


def of_ticket(connection: Connection, key: str) -> list[tuple[str, int, Effect]]:
    rows = connection.execute(select(table).where(table.c.key == key))
    return [(row.id, row.serial, EFFECT.validate_json(row.payload)) for row in rows]


def drop(connection: Connection, effect_id: str) -> None:
    connection.execute(delete(table).where(table.c.id == effect_id))


def set_aside(connection: Connection, dispatch: str, now: float) -> str | None:
    """Frees the slot of an effect that cannot be run or reported, for longer each time. Gives its ticket's key."""
    if (row := connection.execute(select(table).where(table.c.dispatch == dispatch)).first()) is None:
        return None
    faults = row.faults or 0
    values = {"host": None, "dispatch": None, "faults": faults + 1, "not_before": now + min(4**faults, LONGEST_REST)}
    connection.execute(update(table).where(table.c.id == row.id).values(values))
    return str(row.key)


def release(connection: Connection, dispatches: Collection[str]) -> None:
    """Back to waiting, to be dispatched again."""
    connection.execute(update(table).where(table.c.dispatch.in_(dispatches)).values(host=None, dispatch=None))


def has_any(connection: Connection, repos: Collection[str], key: str | None = None) -> bool:
    query = select(table.c.id).where(table.c.key == key if key else table.c.repo.in_(repos))
    return connection.execute(query.where(table.c.faults.is_(None)).limit(1)).first() is not None
