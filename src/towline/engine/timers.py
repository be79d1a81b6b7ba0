"""Wakes each ticket at the time that it asked for."""

import asyncio
import time
from typing import TYPE_CHECKING

import structlog

from towline.core.events import Tick
from towline.engine.patience import explain
from towline.overlapping import set_within
from towline.store import tickets

if TYPE_CHECKING:
    from towline.engine.loop import Engine

LOOK_AHEAD_SECONDS = 5.0
log = structlog.get_logger()


class Timers:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._horizon = 0.0
        self._changed = asyncio.Event()

    def note(self, wake_at: float | None) -> None:
        """A later time is found when the horizon gets there."""
        if wake_at is not None and wake_at < self._horizon:
            self._changed.set()

    async def run(self) -> None:
        engine = self._engine
        while True:
            self._changed.clear()
            self._horizon = time.time() + LOOK_AHEAD_SECONDS
            for row in await engine.database.read(tickets.timers, engine.host, list(engine.sites), self._horizon):
                if row.wake_at > time.time():
                    self._horizon = min(self._horizon, row.wake_at)
                elif site := engine.sites.get(row.repo):
                    try:
                        await engine.apply(site, row.number, Tick())
                    except Exception as error:
                        log.warning("timer failed", ticket=site.key(row.number), cause=explain(error))
            await set_within(self._changed, self._horizon - time.time())
