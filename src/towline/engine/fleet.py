"""The other hosts: hearing what they commit, noticing when one dies, and taking over its tickets."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import structlog
from sqlalchemy import Row

from towline.engine import committing
from towline.engine.deliveries import deliver
from towline.engine.lease import RENEWALS
from towline.engine.patience import explain
from towline.errors import Outage, Refusal
from towline.forge.webhook import Delivery
from towline.store import hosts, signals, tickets
from towline.store.signals import Signal

if TYPE_CHECKING:
    from towline.effects.site import Site
    from towline.engine.loop import Engine

log = structlog.get_logger()


class Fleet:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._silent: dict[tuple[str, str, int], float] = {}
        """Since when each host's latest renewal has been seen, on our own clock: theirs may be wrong."""
        self._work_waits = asyncio.Event()
        self._heard_at = time.time()

    async def join(self) -> None:
        engine = self._engine
        await engine.lease.join()
        if not engine.database.is_shared:
            # The file was restored into a new home, which lacks the workspaces.
            for member in await engine.database.read(hosts.members):
                if member.id != engine.host:
                    await self._retire(member)
            return
        for part in (engine.lease.keep, self._watch, self._listen, self._take_work):
            engine.keep_running(part)

    async def adopt(self, site: "Site") -> None:
        """Takes the repository's tickets from dead hosts."""
        engine = self._engine
        for number in await engine.database.write(hosts.stranded, site.name):
            try:
                await engine.transact(committing.adopt, site.name, number, site.policy)
                engine.looks.want(site, number)
            except Outage:
                raise
            except Exception as error:
                log.warning("cannot take over", ticket=site.key(number), cause=explain(error))

    async def _watch(self) -> None:
        engine, clock = self._engine, asyncio.get_running_loop().time
        known, caught_up_at = set[str](), clock()
        while True:
            members, now = await engine.database.read(hosts.members), clock()
            earlier, self._silent = self._silent, {}
            for member in members:
                renewal = member.id, member.term, member.renewals
                since = self._silent[renewal] = earlier.get(renewal, now)
                # While we could not reach the database ourselves, the other's silence meant nothing.
                silence = now - max(since, engine.lease.unbroken_since)
                if member.id != engine.host and silence > member.lease_seconds:
                    await self._retire(member)
            terms = {member.term for member in members}
            if is_due := now - caught_up_at > engine.lease.seconds:
                await engine.database.write(hosts.abandon, engine.host, list(engine.sites))
            if terms != known or is_due:
                await self._catch_up()
                known, caught_up_at = terms, now
            await asyncio.sleep(engine.lease.seconds / RENEWALS)

    async def _retire(self, member: Row[Any]) -> None:
        if await self._engine.database.write(hosts.retire, member):
            log.warning("a host is gone, and its tickets will continue elsewhere", host=member.id, name=member.name)
            await self._engine.durable.abandon(member.id)

    async def _catch_up(self) -> None:
        """Does whatever a lost signal or a dead host left undone."""
        engine = self._engine
        engine.poller.stale = True
        for site in list(engine.sites.values()):
            await self.adopt(site)
            await engine.resume(site)
        self._work_waits.set()
        for key in engine.performer.running():
            await self._hear_of(key, is_news=False)

    async def _listen(self) -> None:
        engine = self._engine
        async for signal in signals.listen(engine.database):
            if signal is None:
                await self._catch_up()
                for key in await engine.database.read(tickets.changed_since, self._heard_at - engine.lease.seconds):
                    await self._hear_of(key, is_news=True)
            elif signal.sender != engine.host:
                await self._hear(signal)
            self._heard_at = time.time()

    async def _hear(self, signal: Signal) -> None:
        engine = self._engine
        if signal.work:
            self._work_waits.set()
        if signal.ticket:
            await self._hear_of(signal.ticket, is_news=signal.is_news)
        for site in list(engine.sites.values()):
            if site.repository.id == signal.hook and site.name in engine.poller.polled:
                engine.poller.note_delivery(site)
                if signal.numbers or signal.commits:
                    engine.poller.hurry(site)
                    await deliver(engine, Delivery(site.name, signal.hook, signal.numbers, signal.commits))

    async def _hear_of(self, key: str, *, is_news: bool) -> None:
        with suppress(Refusal):
            if ticket := await self._engine.database.read(tickets.get, key):
                self._engine.hear(ticket, is_news=is_news)

    async def _take_work(self) -> None:
        while True:
            await self._work_waits.wait()
            self._work_waits.clear()
            await self._engine.admit()
