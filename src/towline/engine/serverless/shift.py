"""Catches up with the forge, and works until everything waits."""

import asyncio
import time

from towline.engine.loop import Engine
from towline.engine.scheduler import Scheduler
from towline.errors import Problem
from towline.forge.webhook import Delivery
from towline.store import tickets

SHORT_TIMER_SECONDS = 90.0
"""Long enough for a retry, or for the time that CI is given to appear."""
PATIENCE_SECONDS = 300.0
"""For all timers together, since an outage sets short ones without end."""


async def work_until_waiting(engine: Engine, delivery: Delivery | None = None) -> None:
    scheduler = Scheduler(engine)
    await scheduler.tick()
    faults = await asyncio.gather(*map(engine.poller.scan, engine.sites.values()), return_exceptions=True)
    if delivery:
        await engine.deliver(delivery)
    # What people say meanwhile, such as a stop, should not have to wait for the next run.
    engine.keep_running(engine.poller.run)
    await scheduler.finish()
    await _see_through(engine)
    await scheduler.note_scans()
    for fault in filter(None, faults):
        raise fault
    for key, error in engine.looks.errors.items():
        raise Problem(f"{key} could not be read, and the next run tries again: {error}")


async def _see_through(engine: Engine) -> None:
    patience, was_quiet = PATIENCE_SECONDS, False
    while True:
        await engine.drain()
        began = time.time()
        horizon = began + min(SHORT_TIMER_SECONDS, patience)
        timers = await engine.database.read(tickets.timers, engine.host, list(engine.sites), horizon)
        if timers and patience > 0:
            await asyncio.sleep(0.2)
            patience -= time.time() - began
        elif was_quiet:
            return
        # A timer that has just fired is in neither place for a moment, so it takes two quiet rounds.
        was_quiet = not timers or patience <= 0
