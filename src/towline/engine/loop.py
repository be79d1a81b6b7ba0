"""The engine: every event is committed here, and whatever follows from a commit starts here."""

import asyncio
import contextvars
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog
from sqlalchemy import Connection

from towline.core.events import Event
from towline.core.move import Decision
from towline.core.stances import Stopping
from towline.core.ticket import Ticket
from towline.effects.site import Site
from towline.engine import committing
from towline.engine.admission import admit, choose
from towline.engine.coalescing import Coalescer
from towline.engine.committing import Committed
from towline.engine.durable import Durable
from towline.engine.fleet import Fleet
from towline.engine.health import Health
from towline.engine.lease import Lease
from towline.engine.looking import look
from towline.engine.patience import explain
from towline.engine.performing import Performer
from towline.engine.polling import Poller
from towline.engine.showing import show_latest
from towline.engine.timers import Timers
from towline.home import Home
from towline.store import hosts, outbox, repositories, signals, tickets
from towline.store.database import Database, Unreachable
from towline.store.signals import Signal

P = ParamSpec("P")
T = TypeVar("T")
STATUS_LAG = 2.0
"""Most states last less than this, and so cost no edit of the status comment."""
LONG_WAIT = 3600.0
REPEAT_WARNINGS = 300.0
STOP_PATIENCE = 10.0
log = structlog.get_logger()


def _nothing(connection: Connection) -> None:
    """For a transaction that only admits."""


class Engine:
    def __init__(self, home: Home, database: Database, host: str, slots: int, poll: float | None = None) -> None:
        self.home, self.database, self.host, self.slots = home, database, host, slots
        self.sites: dict[str, Site] = {}
        self.health = Health()
        self.lease = Lease(database, host, self.spawn)
        self.fleet = Fleet(self)
        self.looks = Coalescer(partial(look, self), self.spawn)
        self.shows = Coalescer(partial(show_latest, self), self.spawn, lag=STATUS_LAG)
        self.poller = Poller(self, poll)
        self.performer = Performer(self)
        self.durable = Durable(database, host, self.performer.see_through)
        self.timers = Timers(self)
        self.listeners: set[Callable[[Ticket], None]] = set()
        """Called after each change that people would see, whichever host made it."""
        self.started = asyncio.Event()
        self.stopping = False
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self, sites: list[Site], *, will_poll: bool = False) -> None:
        await self.durable.launch()
        await self.fleet.join()
        for site in sites:
            await self.add(site, will_poll=will_poll)
        self.started.set()
        self.keep_running(self.timers.run)

    async def add(self, site: Site, *, will_poll: bool = False) -> None:
        """Takes up whatever was under way in the repository, and whatever happened there meanwhile."""
        self.sites[site.name] = site
        self.poller.stale = True
        await self.fleet.adopt(site)
        await self.resume(site)
        long_ago = time.time() - LONG_WAIT
        for row in await self.database.read(tickets.live, self.host, [site.name]):
            # Reading hundreds of long waits at once would pass the forge's limits. The poller gets round to each.
            if not (will_poll and row.status in ("waiting", "blocked", "failed") and row.updated_at < long_ago):
                self.looks.want(site, row.number)
        await self.admit()

    async def resume(self, site: Site) -> None:
        """Starts the looks and status edits that the store says are due."""
        for key in await self.database.read(repositories.wanted_looks, [site.name]):
            self.looks.remind(site, int(key.rpartition("#")[2]))
        for number in await self.database.read(tickets.unshown, site.name):
            self.shows.remind(site, number)

    async def stop(self) -> None:
        """Ends agents and checks. Their effects stay unfinished, and the next start carries them on."""
        self.stopping = True
        # A cancellation can be swallowed by a library, or by a clean-up that raises in its place.
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=STOP_PATIENCE)
        try:
            with suppress(Unreachable):
                await self.database.write(hosts.let_go, self.host)
        finally:
            self.durable.close()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # DBOS would take a task that inherits its caller's context for part of the caller's workflow.
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if self.stopping:
            task.cancel()
        return task

    def keep_running(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def persist() -> None:
            said = "", 0.0
            while True:
                try:
                    return await work()
                except Exception as error:
                    if str(error) != said[0] or time.monotonic() - said[1] > REPEAT_WARNINGS:
                        log.warning("starting again", part=work.__qualname__, cause=explain(error))
                        said = str(error), time.monotonic()
                    await asyncio.sleep(2)

        self.spawn(persist())

    async def apply(self, site: Site, number: int, event: Event) -> Decision:
        return (await self.transact(committing.commit, site.name, number, event, site.policy)).decision

    async def look_now(self, site: Site, number: int) -> None:
        await self.looks.now(site, number)

    async def transact(self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Effects are admitted in the transaction that decides them or frees their slot."""
        repos, loop = list(self.sites), asyncio.get_running_loop()

        def transaction(connection: Connection) -> T:
            result = change(connection, *args, **kwargs)
            # Nobody would free what a host claimed after it had been given up for dead.
            is_member = not self.database.is_shared or hosts.term_of(connection, self.host)
            admitted = admit(connection, self.host, repos, self.slots, self.durable.enqueue) if is_member else []
            committed = result if isinstance(result, Committed) else None
            if self.database.is_shared and change is not _nothing:
                self._tell_others(connection, committed)
            connection.commit()
            # From here, so that what follows from a commit happens even if the caller has been cancelled meanwhile.
            loop.call_soon_threadsafe(self._follow, committed, admitted)
            return result

        return await self.database.write(transaction)

    async def admit(self) -> None:
        if await self.database.read(choose, self.host, list(self.sites), self.slots):
            await self.transact(_nothing)

    def _tell_others(self, connection: Connection, committed: Committed | None) -> None:
        signal = Signal(self.host, work=outbox.any_waits(connection))
        if committed and committed.decision.ticket != committed.before:
            signal = replace(signal, ticket=committed.before.key, is_news=committed.is_news)
        if signal.work or signal.ticket:
            signals.send(connection, signal)

    def _follow(self, committed: Committed | None, admitted: list[tuple[str, str]]) -> None:
        if self.stopping:
            return
        for effect_id, dispatch in admitted:
            self.performer.start(effect_id, dispatch)
        if not committed:
            return
        before, ticket = committed.before, committed.decision.ticket
        if site := self.sites.get(ticket.repo):
            if committed.decision.look:
                self.looks.want(site, ticket.number)
            if committed.is_news:
                self.shows.want(site, ticket.number)
            standing = ticket.is_taken_up, ticket.needs_person
            if ticket.origin.master and standing != (before.is_taken_up, before.needs_person):
                self.looks.want(site, ticket.origin.master)
        if (ticket.phase, ticket.status, ticket.reason) != (before.phase, before.status, before.reason):
            log.info(ticket.reason, ticket=ticket.key, phase=ticket.phase, status=ticket.status)
        if ticket != before:
            self.hear(ticket, is_news=committed.is_news)

    def hear(self, ticket: Ticket, *, is_news: bool) -> None:
        """What every host does about a change, whichever made it."""
        if isinstance(ticket.stance, Stopping):
            self.performer.interrupt(ticket.key, ticket.stance.effect)
        self.timers.note(ticket.wake_at)
        if is_news:
            self.poller.stale = True
            for listener in list(self.listeners):
                try:
                    listener(ticket)
                except Exception as error:
                    log.warning("a listener failed", cause=explain(error))

    async def drain(self, key: str | None = None) -> None:
        """Waits until nothing is running or about to, for one ticket or for all."""
        while True:
            was_idle = self.looks.is_idle(key) and self.shows.is_idle(key)
            has_effects = await self.database.read(outbox.has_any, list(self.sites), key)
            if not has_effects and self.looks.is_idle(key):
                if was_idle and self.shows.is_idle(key):
                    return
                # No later state is coming that the edit could wait for.
                self.shows.hurry()
            await asyncio.sleep(0.05)
