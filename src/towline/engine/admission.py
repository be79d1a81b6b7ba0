"""Which waiting effects this host runs next."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Row

from towline.store import outbox

Enqueue = Callable[[Connection, str, str], None]


def choose(connection: Connection, host: str, repos: Collection[str], slots: int) -> list[Row[Any]]:
    """Slots go by priority, then to the repository that holds the fewest, then to whoever has waited longest."""
    holders = [row for row in outbox.dispatched(connection, host) if row.needs_slot]
    held, busy = Counter(row.repo for row in holders), {row.key for row in holders}
    waiting = outbox.waiting(connection, host, repos, for_slots=len(holders) < slots)
    chosen = [row for row in waiting if not row.needs_slot]
    # A batch ends sooner if its last children start before the others' reviews, since they have the furthest to go.
    is_last_wave = sum(row.needs_slot and row.priority == outbox.NEW for row in waiting) <= slots
    rank = {outbox.CHILDS_REVIEW: outbox.NEW + 0.5 if is_last_wave else outbox.CONTINUING}
    # A step that was dropped before it began may still hold its slot, and a workspace takes one step at a time.
    while held.total() < slots and (free := [row for row in waiting if row.needs_slot and row.key not in busy]):
        chosen.append(row := min(free, key=lambda row: (rank.get(row.priority, row.priority), held[row.repo])))
        held[row.repo] += 1
        busy.add(row.key)
    return chosen


def admit(
    connection: Connection, host: str, repos: Collection[str], slots: int, enqueue: Enqueue
) -> list[tuple[str, str]]:
    """Gives the id of each admitted effect, with that of its dispatch."""
    admitted = []
    for row in choose(connection, host, repos, slots):
        outbox.claim(connection, row, host, dispatch := uuid4().hex)
        enqueue(connection, row.id, dispatch)
        admitted.append((row.id, dispatch))
    return admitted
