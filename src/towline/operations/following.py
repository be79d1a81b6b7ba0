"""Changes as they happen. They are read from the store, so that one host sees what the others do."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from typing import Literal

from towline.home import Home
from towline.operations import activity, views
from towline.operations.shapes import Activity, TicketRow
from towline.overlapping import set_within
from towline.store.database import Database

LOG_SECONDS, STORE_SECONDS, PULSE_SECONDS = 0.1, 1.0, 5.0
OVERLAP_SECONDS = 10.0
"""A change is stamped before it is committed, and by its own host's clock."""
EVERY_LIVE = 100_000

News = (
    tuple[Literal["ticket"], TicketRow]
    | tuple[Literal["activity"], Activity]
    | tuple[Literal["hello", "pulse"], dict[str, float]]
)


class Follower:
    """`key` narrows it to one ticket."""

    def __init__(self, database: Database, home: Home, key: str | None = None) -> None:
        self._database, self._home, self._key = database, home, key
        self._woken = asyncio.Event()
        self._told: dict[str, TicketRow] = {}
        self._offsets: dict[str, int] = {}
        self._running: set[str] = set()
        self._read_at = time.time()

    def wake(self, _: object = None) -> None:
        """A change on this host need not wait for the next reading."""
        self._woken.set()

    async def news(self, is_over: Callable[[], bool] = lambda: False) -> AsyncGenerator[News]:
        """`hello` comes first, and nothing that happens after it is missed."""
        await self._changed()
        for row in (await self._database.read(views.tickets, live=True, limit=EVERY_LIVE))["tickets"]:
            self._track(row)
        self._offsets = {key: activity.size(self._home, key) for key in {*self._offsets, *self._told}}
        yield "hello", {"at": (pulsed_at := time.time())}
        while not is_over():
            if self._woken.is_set() or time.time() - self._read_at >= STORE_SECONDS:
                self._woken.clear()
                for row in await self._changed():
                    yield "ticket", row
            for key in sorted(self._running | self._told.keys()):
                found = activity.read(self._home, key, self._offsets[key] if self._offsets.get(key, -1) >= 0 else None)
                self._offsets[key] = found["end"]
                if found["lines"]:
                    yield "activity", found
            if time.time() - pulsed_at >= PULSE_SECONDS:
                yield "pulse", {"at": (pulsed_at := time.time())}
            await set_within(self._woken, LOG_SECONDS)

    def _track(self, row: TicketRow) -> None:
        if self._key in (None, row["key"]):
            self._offsets.setdefault(row["key"], -1)
            is_at_work = row["status"] in ("running", "cancelling", "closing")
            (self._running.add if is_at_work else self._running.discard)(row["key"])

    async def _changed(self) -> list[TicketRow]:
        began, told = time.time(), self._told
        rows = await self._database.read(views.changed_since, self._read_at - OVERLAP_SECONDS)
        self._read_at, self._told = began, {row["key"]: row for row in rows if self._key in (None, row["key"])}
        fresh = [row for key, row in self._told.items() if told.get(key) != row]
        for row in fresh:
            self._track(row)
        return fresh
