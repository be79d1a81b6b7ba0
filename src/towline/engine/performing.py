"""Runs one admitted effect, and turns whatever happens into an outcome."""

import asyncio
import shutil
import time
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

import structlog

from towline.agents.protocol import ProviderOutage
from towline.core.attempts import ATTEMPTS
from towline.core.effects import Errand, React
from towline.core.events import Delay, Done, Interrupted, Mishap, Outcome, Refused
from towline.core.steps import ActiveStep, AgentStep, Prepare, SlotStep, describe, role_of
from towline.effects.context import Context
from towline.effects.dispatch import perform_errand, perform_step
from towline.effects.site import Site
from towline.engine import committing
from towline.engine.patience import back_off, explain, through_outages
from towline.errors import Outage, Refusal
from towline.forge.protocol import Gone
from towline.store import outbox, tickets
from towline.store.codec import OUTCOME
from towline.store.outbox import Pending

if TYPE_CHECKING:
    from towline.engine.loop import Engine

NOTHING = ""
DISK_RECHECK_SECONDS = 30.0
log = structlog.get_logger()


class Performer:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._interruptible: dict[str, asyncio.Task[Outcome]] = {}
        self._posting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._outages: dict[object, tuple[float, int, str]] = {}
        """For each agent whose provider is down: until when it rests, how often in a row, and why."""

    def interrupt(self, key: str) -> None:
        if (task := self._interruptible.get(key)) and not task.cancelling():
            task.cancel()

    async def perform(self, effect_id: str, dispatch: str) -> str:
        engine = self._engine
        await engine.started.wait()
        pending = await through_outages(partial(engine.database.read, outbox.get, effect_id, dispatch))
        if pending is None:
            return NOTHING
        if (site := engine.sites.get(pending.repo)) is None:
            await through_outages(partial(engine.database.write, outbox.release, [effect_id]))
            return NOTHING
        task = engine.spawn(self._outcome(site, pending))
        await asyncio.wait([task])
        if engine.stopping:
            # An effect that the shutdown cut short must stay unfinished, to be taken up at the next start.
            await asyncio.Future()
        return OUTCOME.dump_json(Interrupted() if task.cancelled() else task.result()).decode()

    async def report(self, effect_id: str, dispatch: str, outcome: str) -> None:
        async def report() -> None:
            engine = self._engine
            await engine.started.wait()
            pending = await engine.database.read(outbox.get, effect_id, dispatch)
            if pending is None or outcome == NOTHING:
                return
            if (site := engine.sites.get(pending.repo)) is None:
                await engine.database.write(outbox.release, [effect_id])
            elif isinstance(pending.effect, ActiveStep):
                await engine.commit(
                    site, committing.end, pending, dispatch, OUTCOME.validate_json(outcome), site.policy
                )
            else:
                await engine.database.write(outbox.remove, effect_id, dispatch)

        await through_outages(report)

    async def _outcome(self, site: Site, pending: Pending) -> Outcome:
        effect, key = pending.effect, site.key(pending.number)
        if not isinstance(effect, ActiveStep):
            return await self._run_errand(site, pending, effect)
        task = asyncio.current_task()
        if isinstance(effect, SlotStep) and task:
            self._interruptible[key] = task
        try:
            return await self._run_step(site, pending, effect)
        except Exception as error:
            return self._setback(site, pending, error)
        finally:
            if self._interruptible.get(key) is task:
                del self._interruptible[key]

    async def _context(self, site: Site, pending: Pending) -> Context:
        ticket = await through_outages(partial(site.database.read, tickets.get, site.key(pending.number)))
        assert ticket
        return Context(site, ticket, pending.serial, self._engine)

    async def _run_step(self, site: Site, pending: Pending, step: ActiveStep) -> Outcome:
        if isinstance(step, SlotStep):
            begin = partial(self._engine.commit, site, committing.begin, pending, self._delay(site, step), site.policy)
            await asyncio.shield(through_outages(begin))
        context = await self._context(site, pending)
        # A write that was cut short by a crash is finished even if a stop came meanwhile, so that it is recorded.
        is_stopping_write = context.ticket.status in ("cancelling", "closing") and not isinstance(step, SlotStep)
        if not context.ticket.is_doing(pending.serial) and not is_stopping_write:
            return Interrupted()
        context.log(f"== {describe(step)[1]}")
        outcome = await perform_step(context, step)
        if isinstance(step, AgentStep):
            self._outages.pop(_provider(site, step), None)
        return outcome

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
            wait = max(error.retry_after or 0, min(2.0**failures, 900))
            self._outages[provider] = time.time() + wait, min(failures, 10), reason
            return Delay(reason, wait)
        if isinstance(error, Outage):
            return Delay(reason, error.retry_after)
        if isinstance(error, Gone):
            self._engine.looks.want(site, pending.number)
        return Refused(reason) if isinstance(error, Refusal) else Mishap(reason)

    async def _run_errand(self, site: Site, pending: Pending, errand: Errand) -> Outcome:
        key = site.key(pending.number)
        # A ticket's comments appear in the order in which they were decided.
        async with asyncio.Lock() if isinstance(errand, React) else self._posting[key]:
            for failures in range(ATTEMPTS):
                try:
                    context = await self._context(site, pending)
                    await through_outages(partial(perform_errand, context, errand))
                    break
                except Exception as error:
                    log.warning("errand failed", ticket=key, errand=type(errand).__name__, cause=explain(error))
                    if isinstance(error, Refusal):
                        break
                    await asyncio.sleep(back_off(failures, error))
        return Done()


def _provider(site: Site, step: AgentStep) -> object:
    agent = site.settings.agent_for(role_of(step))
    return agent.driver, agent.preset, (agent.model or "").partition("/")[0]
