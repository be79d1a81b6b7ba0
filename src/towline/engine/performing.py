"""Runs one admitted effect, and turns whatever happens into an outcome."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

import structlog
from sqlalchemy import Connection

from towline.agents.protocol import ProviderOutage
from towline.core.attempts import ATTEMPTS
from towline.core.backoff import doubling
from towline.core.effects import Dequeue, Effect, Errand
from towline.core.events import Delay, Done, Interrupted, Mishap, Outcome, Refused
from towline.core.stances import Stopping
from towline.core.steps import ActiveStep, AgentStep, Merge, Prepare, SlotStep, describe, role_of
from towline.effects.context import Context
from towline.effects.dispatch import perform_errand, perform_step
from towline.effects.site import Site
from towline.engine import committing
from towline.engine.lease import LeaseLost
from towline.engine.patience import back_off, explain, through_outages
from towline.errors import Outage, Refusal
from towline.forge.protocol import Gone
from towline.store import outbox, tickets
from towline.store.outbox import Pending

if TYPE_CHECKING:
    from towline.engine.loop import Engine

LONGEST_PROVIDER_WAIT = 900.0
T = TypeVar("T")
Ts = TypeVarTuple("Ts")
DISK_RECHECK_SECONDS = 30.0
STRAY_404S = 3
log = structlog.get_logger()


class Performer:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._under_way: dict[str, asyncio.Task[None]] = {}
        """By dispatch."""
        self._interruptible: dict[tuple[str, int], asyncio.Timeout] = {}
        self._outages: dict[object, tuple[float, int, str]] = {}
        """For each agent whose provider is down: until when it rests, how often in a row, and why."""

    def running(self) -> set[str]:
        """The tickets that hold a slot here."""
        return {key for key, _ in self._interruptible}

    def interrupt(self, key: str, serial: int) -> None:
        if interruption := self._interruptible.pop((key, serial), None):
            interruption.reschedule(0)

    def start(self, effect_id: str, dispatch: str) -> asyncio.Task[None]:
        if dispatch not in self._under_way:
            self._under_way[dispatch] = task = self._engine.spawn(self._run(effect_id, dispatch))
            task.add_done_callback(lambda _: self._under_way.pop(dispatch))
        return self._under_way[dispatch]

    async def see_through(self, effect_id: str, dispatch: str) -> None:
        await asyncio.wait([self.start(effect_id, dispatch)])
        if self._engine.stopping:
            # An effect that the shutdown cut short must stay unfinished, to be taken up at the next start.
            await asyncio.Future()

    async def redispatch_the_lost(self) -> None:
        """An effect whose workflow ended without reporting would leave its ticket waiting for ever."""
        engine = self._engine
        dispatched = {row.dispatch for row in await engine.database.read(outbox.dispatched, engine.host)}
        if not (idle := dispatched - self._under_way.keys()):
            return
        if over := idle.difference(await engine.durable.unfinished(engine.host), self._under_way):
            still = await engine.database.read(outbox.dispatched, engine.host)
            if lost := {row.dispatch: row.id for row in still if row.dispatch in over}:
                log.warning("dispatching again", effects=list(lost.values()))
                await engine.transact(outbox.release, lost)

    async def _run(self, effect_id: str, dispatch: str) -> None:
        engine = self._engine
        await engine.started.wait()
        try:
            # What a shutdown made of a step is no outcome.
            if (performed := await self._persist(self._perform, effect_id, dispatch)) and not engine.stopping:
                await self._persist(self._report, dispatch, *performed)
        except Exception as error:
            await through_outages(partial(engine.transact, _set_aside, dispatch, explain(error)))

    async def _persist(self, work: Callable[[*Ts], Awaitable[T]], *args: *Ts) -> T:
        """After a lapse of the lease the work begins again, as after a crash, if it is still this host's."""

        async def attempt() -> T:
            async with self._engine.lease.attending():
                return await work(*args)

        return await through_outages(attempt)

    async def _perform(self, effect_id: str, dispatch: str) -> tuple[Site, Pending, Outcome] | None:
        engine = self._engine
        if (pending := await engine.database.read(outbox.get, effect_id, dispatch)) is None:
            return None
        if (site := engine.sites.get(pending.repo)) is None:
            await engine.transact(outbox.release, [dispatch])
            return None
        return site, pending, await self._outcome(site, pending)

    async def _report(self, dispatch: str, site: Site, pending: Pending, outcome: Outcome) -> None:
        if isinstance(pending.effect, ActiveStep):
            await self._engine.transact(committing.end, pending, dispatch, outcome, site.policy)
        else:
            await self._engine.transact(outbox.remove, pending.id, dispatch)

    async def _outcome(self, site: Site, pending: Pending) -> Outcome:
        effect, name = pending.effect, (site.key(pending.number), pending.serial)
        if not isinstance(effect, ActiveStep):
            return await self._run_errand(site, pending, effect)
        interruption = asyncio.timeout(None)
        try:
            async with interruption:
                if isinstance(effect, SlotStep):
                    self._interruptible[name] = interruption
                return await self._run_step(site, pending, effect)
        except LeaseLost:
            raise
        except Exception as error:
            return Interrupted() if interruption.expired() else self._setback(site, pending, error)
        finally:
            self._interruptible.pop(name, None)

    async def _context(self, site: Site, pending: Pending) -> Context:
        ticket = await through_outages(partial(site.database.read, tickets.get, site.key(pending.number)))
        assert ticket
        return Context(site, ticket, pending.serial, self._engine)

    async def _begin(self, site: Site, pending: Pending, step: SlotStep) -> Context:
        delay = self._delay(site, step)
        begun = await through_outages(lambda: self._engine.transact(committing.begin, pending, delay, site.policy))
        return Context(site, begun.decision.ticket, pending.serial, self._engine)

    async def _run_step(self, site: Site, pending: Pending, step: ActiveStep) -> Outcome:
        context = await (
            self._begin(site, pending, step) if isinstance(step, SlotStep) else self._context(site, pending)
        )
        # A write that was cut short by a crash is finished even if a stop came meanwhile, so that it is recorded.
        stance = context.ticket.stance
        is_stopping_write = isinstance(stance, Stopping) and stance.effect == pending.serial
        if not context.ticket.is_doing(pending.serial) and (isinstance(step, SlotStep) or not is_stopping_write):
            return Interrupted()
        context.log(f"== {describe(step)[1]}")
        try:
            async with self._turn(site, step):
                outcome = await perform_step(context, step)
        except Gone as gone:
            # The look finds out if the subject is gone. What has only just been made may answer 404 for a moment.
            self._engine.looks.want(site, pending.number)
            if context.ticket.delays < STRAY_404S:
                raise Outage(str(gone)) from gone
            raise
        if isinstance(step, AgentStep):
            self._outages.pop(_provider(site, step), None)
        return outcome

    def _turn(self, site: Site, effect: Effect) -> AbstractAsyncContextManager[None]:
        """Each merge is weighed against the base that the last one left, and a withdrawal never overtakes its merge."""
        takes_turns = isinstance(effect, Merge | Dequeue)
        return self._engine.lease.holding(f"merge {site.name}") if takes_turns else nullcontext()

    def _delay(self, site: Site, step: SlotStep) -> Delay | None:
        if isinstance(step, AgentStep):
            until, _, reason = self._outages.get(_provider(site, step), (0, 0, ""))
            if until > time.time():
                return Delay(reason, until - time.time())
        free_mb = shutil.disk_usage(site.home.path).free // 2**20
        if isinstance(step, Prepare | AgentStep) and free_mb < site.settings.work.min_free_mb:
            reason = f"the disk has less than {site.settings.work.min_free_mb} MB free, so new work is paused"
            return Delay(reason, DISK_RECHECK_SECONDS)
        return None

    def _setback(self, site: Site, pending: Pending, error: Exception) -> Outcome:
        reason = explain(error)
        log.warning("step failed", ticket=site.key(pending.number), step=type(pending.effect).__name__, cause=reason)
        if isinstance(error, ProviderOutage) and isinstance(pending.effect, AgentStep):
            provider = _provider(site, pending.effect)
            failures = self._outages.get(provider, (0, 0, ""))[1] + 1
            wait = max(error.retry_after or 0, doubling(failures, LONGEST_PROVIDER_WAIT))
            self._outages[provider] = time.time() + wait, failures, reason
            return Delay(reason, wait)
        if isinstance(error, Outage):
            return Delay(reason, error.retry_after)
        return Refused(reason) if isinstance(error, Refusal) else Mishap(reason)

    async def _run_errand(self, site: Site, pending: Pending, errand: Errand) -> Outcome:
        key = site.key(pending.number)
        for failures in range(ATTEMPTS):
            context = await self._context(site, pending)
            try:
                await through_outages(partial(self._attempt_errand, context, errand))
                break
            except Exception as error:
                log.warning("errand failed", ticket=key, errand=type(errand).__name__, cause=explain(error))
                if isinstance(error, Refusal):
                    break
                await asyncio.sleep(back_off(failures, error))
        return Done()

    async def _attempt_errand(self, context: Context, errand: Errand) -> None:
        async with self._turn(context.site, errand):
            await perform_errand(context, errand)


def _set_aside(connection: Connection, dispatch: str, cause: str) -> None:
    now = time.time()
    if key := outbox.set_aside(connection, dispatch, now):
        log.error("set aside", ticket=key, cause=cause)
        tickets.note_fault(connection, key, cause, now)


def _provider(site: Site, step: AgentStep) -> object:
    agent = site.settings.agent_for(role_of(step))
    return agent.driver, agent.preset, (agent.model or "").partition("/")[0]
