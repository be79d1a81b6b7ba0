"""This host's right to act. It stops its own work well before the others may conclude that it is dead."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import structlog
from sqlalchemy import Connection

from towline.engine.patience import explain, through_outages
from towline.errors import BadSetup, Outage
from towline.forge.guard import before_write
from towline.store import hosts
from towline.store.database import Database, fence

TRUSTED_SHARE = 2 / 3
RENEWALS = 10
TURN_WAIT = 0.2
log = structlog.get_logger()


class LeaseLost(Outage):
    def __init__(self) -> None:
        super().__init__("this host lost touch with the database, so another may have its work", retry_after=1)


def lease_seconds() -> float:
    with suppress(ValueError):
        if 3 <= (seconds := float(os.environ.get("TOWLINE_LEASE_SECONDS") or 30)) <= 3600:
            return seconds
    raise BadSetup("TOWLINE_LEASE_SECONDS should be a number from 3 to 3600")


class Lease:
    """On SQLite the home's lock already keeps every other daemon out, and a lease never lapses."""

    def __init__(self, database: Database, host: str, spawn: Callable[[Coroutine[Any, Any, None]], object]) -> None:
        self._database, self._host, self._spawn = database, host, spawn
        self.seconds = lease_seconds()
        self.unbroken_since = float("inf")
        """On the event loop's clock."""
        self._term = ""
        self._valid = asyncio.Event()
        self._expiry: asyncio.TimerHandle | None = None
        self._attending: set[asyncio.Timeout] = set()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def join(self) -> None:
        self._term, asked_at = uuid4().hex, asyncio.get_running_loop().time()
        await self._database.write(hosts.join, self._host, socket.gethostname(), self._term, self.seconds)
        if self._database.is_shared:
            self._extend(asked_at)

    async def keep(self) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(self.seconds / RENEWALS)
            try:
                asked_at = clock()
                if await asyncio.to_thread(self._renew):
                    self._extend(asked_at)
                    continue
                self._lapse()
                if await self._database.read(hosts.term_of, self._host):
                    log.error("another machine runs on a copy of this home; delete the file `host` in one and restart")
                else:
                    await self.join()
            except Outage as outage:
                self.unbroken_since = float("inf")
                log.warning("cannot renew the lease", cause=explain(outage))

    def _renew(self) -> bool:
        # Not in line with the other writers, one of which may be a frozen host.
        with self._database.transaction() as connection:
            return hosts.renew(connection, self._host, self._term)

    def _extend(self, asked_at: float) -> None:
        loop = asyncio.get_running_loop()
        if self._expiry:
            self._expiry.cancel()
        self._expiry = loop.call_at(asked_at + self.seconds * TRUSTED_SHARE, self._lapse)
        self.unbroken_since = min(self.unbroken_since, loop.time())
        self._valid.set()

    def _lapse(self) -> None:
        if self._valid.is_set():
            log.warning("the lease has lapsed, so work here is stopped until it is renewed")
        self._valid.clear()
        self.unbroken_since = float("inf")
        while self._attending:
            self._attending.pop().reschedule(0)

    def _check(self, term: str, connection: Connection) -> None:
        if hosts.term_of(connection, self._host) != term:
            raise LeaseLost

    async def _confirm(self, term: str) -> None:
        """Asks the store too, since the clock of a suspended machine stands still."""
        await self._database.read(partial(self._check, term))
        if not self._expiry or asyncio.get_running_loop().time() >= self._expiry.when():
            raise LeaseLost

    @asynccontextmanager
    async def attending(self) -> AsyncIterator[None]:
        """Waits for a valid lease. If that lapses, the body can write no more and is cancelled with `LeaseLost`."""
        if not self._database.is_shared or fence.get():
            yield
            return
        while not self._valid.is_set():
            await self._valid.wait()
        guarded = before_write.set(partial(self._confirm, self._term))
        fenced = fence.set(partial(self._check, self._term))
        try:
            async with asyncio.timeout(None) as lapse:
                self._attending.add(lapse)
                yield
        except TimeoutError:
            if lapse.expired():
                raise LeaseLost from None
            raise
        finally:
            self._attending.discard(lapse)
            before_write.reset(guarded)
            fence.reset(fenced)

    @asynccontextmanager
    async def holding(self, name: str) -> AsyncIterator[None]:
        """As `attending`, for one holder of that name at a time in the whole fleet."""
        async with self._turns.setdefault(name, asyncio.Lock()), self.attending():
            if not self._database.is_shared:
                yield
                return
            token = uuid4().hex
            try:
                while not await self._database.write(hosts.take, name, self._host, token):
                    await asyncio.sleep(TURN_WAIT)
                yield
            finally:
                self._spawn(through_outages(partial(self._database.write, hosts.give_back, token)))
