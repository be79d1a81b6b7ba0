"""Catches up with the forge, and works until everything waits."""

import asyncio
import time

from towline.engine.deliveries import deliver
from towline.engine.loop import Engine
from towline.engine.scheduler import Scheduler
from towline.errors import Problem
from towline.forge.webhook import Delivery
from towline.store import outbox, tickets

SHORT_TIMER_SECONDS = 90.0
"""Long enough for a retry, or for the time that CI is given to appear."""
PATIENCE_SECONDS = 300.0
"""For all timers together, and again for all posts, since an outage makes either go on without end."""
GLANCE_SECONDS = 0.2


async def work_until_waiting(engine: Engine, delivery: Delivery | None = None) -> None:
    scheduler = Scheduler(engine)
    await scheduler.take_orders()
    faults = await asyncio.gather(*map(engine.poller.scan, engine.sites.values()), return_exceptions=True)
    if delivery:
        await deliver(engine, delivery)
    # What people say meanwhile, such as a stop, should not have to wait for the next run.
    engine.keep_running(engine.poller.run)
    # A task must know whether its last ticket has ended since the last run.
    while not engine.looks.is_idle():
        await asyncio.sleep(GLANCE_SECONDS / 4)
    await scheduler.tick()
    await scheduler.finish()
    await _see_through(engine)
    await scheduler.note_scans()
    for fault in filter(None, faults):
        raise fault
    troubles = [f"{key} could not be read: {error}" for key, error in engine.looks.errors.items()]
    troubles += [f"The job {name} of {repo} failed: {error}" for (repo, name), error in scheduler.failed.items()]
    troubles += [f"{repo} could not be opened: {error}" for repo, error in engine.health.errors_of("start").items()]
    if troubles:
        raise Problem(f"{troubles[0].rstrip('.')}. The next run tries again.")


async def _see_through(engine: Engine) -> None:
    patience, was_quiet = PATIENCE_SECONDS, False
    while True:
        await _drain(engine)
        began = time.time()
        horizon = began + min(SHORT_TIMER_SECONDS, patience)
        timers = await engine.database.read(tickets.timers, engine.host, list(engine.sites), horizon)
        if timers and patience > 0:
            await asyncio.sleep(GLANCE_SECONDS)
            patience -= time.time() - began
        elif was_quiet:
            return
        # A timer that has just fired is in neither place for a moment, so it takes two quiet rounds.
        was_quiet = not timers or patience <= 0


async def _drain(engine: Engine) -> None:
    """Agents and checks take as long as they take. Anything else that makes no headway is left to the next run."""
    drained, stalled, before = engine.spawn(engine.drain()), 0.0, set[str]()
    while (await asyncio.wait([drained], timeout=1))[1]:
        running = await engine.database.read(outbox.dispatched, engine.host)
        is_moving = any(row.needs_slot for row in running) or {row.id for row in running} != before
        stalled, before = 0 if is_moving else stalled + 1, {row.id for row in running}
        if stalled > PATIENCE_SECONDS:
            raise Problem("The forge has taken no post for minutes. Nothing is lost: the next run tries again.")
    await drained
