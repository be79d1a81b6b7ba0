"""Does one job per ticket at a time, and once more if it was asked for meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any
from weakref import WeakValueDictionary

import structlog

from towline.effects.site import Site
from towline.engine.patience import back_off, explain
from towline.errors import Refusal
from towline.overlapping import set_within

log = structlog.get_logger()
REFUSED_WAIT = 300.0


class Coalescer:
    def __init__(
        self,
        job: Callable[[Site, int], Awaitable[None]],
        spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
        *,
        lag: float = 0,
        at_once: int = 16,
    ) -> None:
        """Each run waits for `lag` first, so that it serves a whole burst of requests."""
        self._job, self._spawn, self._lag = job, spawn, lag
        self._room = asyncio.Semaphore(at_once)
        self._asked: dict[str, list[asyncio.Future[None]]] = {}
        self._active: dict[str, asyncio.Event] = {}
        self._running: set[str] = set()
        self._hurried = asyncio.Event()
        self._awaited: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self.errors: dict[str, str] = {}

    def is_idle(self, key: str | None = None) -> bool:
        """Nothing is asked for or running, but for what keeps failing."""
        busy = self._running | (self._asked.keys() - self.errors.keys())
        return key not in busy if key else not busy

    def want(self, site: Site, number: int) -> None:
        key = site.key(number)
        self._asked.setdefault(key, [])
        if key in self._active:
            self._active[key].set()
        else:
            self._active[key] = asyncio.Event()
            self._spawn(self._serve(site, number, key))

    def remind(self, site: Site, number: int) -> None:
        """As `want`, for a wish that is not new: it leaves a run under way, or a wait after a failure, alone."""
        if site.key(number) not in self._active:
            self.want(site, number)

    async def now(self, site: Site, number: int) -> None:
        """Waits for a run that begins after this call, and raises what it raises."""
        self.want(site, number)
        self._asked[site.key(number)].append(waiter := asyncio.get_running_loop().create_future())
        await waiter

    async def begins_within(self, site: Site, number: int, seconds: float) -> bool:
        """Asks for nothing: whether a run that somebody else asks for begins in that time."""
        return await set_within(self._awaited.setdefault(site.key(number), asyncio.Event()), seconds)

    def hurry(self) -> None:
        """Ends the lag of the runs that are in it now."""
        self._hurried.set()
        self._hurried = asyncio.Event()

    async def _serve(self, site: Site, number: int, key: str) -> None:
        failures = 0
        while key in self._asked:
            if self._lag:
                await set_within(self._hurried, self._lag)
            error = await self._run(site, number, key)
            if error is None:
                failures = 0
                self.errors.pop(key, None)
                continue
            self.errors[key] = explain(error)
            log.warning("will try again", ticket=key, cause=self.errors[key])
            self._asked.setdefault(key, [])
            # A new request ends the wait early, since it may be what mends the fault.
            wait = REFUSED_WAIT if isinstance(error, Refusal) else back_off(failures, error)
            await set_within(self._active[key], wait)
            failures += 1
        del self._active[key]

    async def _run(self, site: Site, number: int, key: str) -> Exception | None:
        error = None
        async with self._room:
            waiters = self._asked.pop(key)
            self._active[key].clear()
            self._running.add(key)
            if began := self._awaited.pop(key, None):
                began.set()
            try:
                await self._job(site, number)
            except Exception as caught:
                error = caught
            finally:
                self._running.discard(key)
        for waiter in waiters:
            if not waiter.done():
                waiter.set_exception(error) if error else waiter.set_result(None)
        return error
