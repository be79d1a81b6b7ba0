"""Runs each repository's jobs when they are due. The `job` table decides which host does, and never two."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

import structlog
from sqlalchemy import Connection, Row

from towline.effects.site import Site
from towline.engine.jobs.cleaning import clean
from towline.engine.jobs.memory import Memory
from towline.engine.jobs.schedule import Schedule, retry_wait, schedules
from towline.engine.jobs.tasks import run_task
from towline.engine.loop import Engine
from towline.engine.patience import explain, through_outages
from towline.errors import Problem
from towline.settings.model import Settings
from towline.store import jobs
from towline.store.jobs import CLEAN_UP, SCAN

TICK_SECONDS = 0.5
SCANS_NOTED_EVERY = 5.0
WORKFLOWS_KEPT_SECONDS = 3600.0
log = structlog.get_logger()


class Scheduler:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._defined: dict[str, tuple[Settings, dict[str, Schedule]]] = {}
        self._running: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._scans: dict[str, tuple[float | None, str | None]] = {}
        self.failed: dict[tuple[str, str], str] = {}
        """The jobs whose last run on this host failed, by repository and name."""
        self._cleaning = asyncio.Lock()
        self._cleaned_at = time.time()
        """The end of the latest clean-up that this host has heard of."""
        self._own_clean_ups: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            for _ in range(round(SCANS_NOTED_EVERY / TICK_SECONDS)):
                await self.tick()
                await asyncio.sleep(TICK_SECONDS)
            await self.note_scans()

    async def take_orders(self) -> list[Row[Any]]:
        """Takes up changed settings and pauses, and starts nothing."""
        engine = self._engine
        sites = engine.sites.items()
        if changed := {name: site.settings for name, site in sites if not self._is_defined(name, site.settings)}:
            wanted = {name: schedules(settings) for name, settings in changed.items()}
            await engine.database.write(_define, wanted)
            self._defined |= {name: (settings, wanted[name]) for name, settings in changed.items()}
        rows = await engine.database.read(jobs.notable, engine.host, time.time(), self._cleaned_at)
        engine.poller.paused = {row.repo for row in rows if row.name == SCAN and row.paused}
        return rows

    def _is_defined(self, repo: str, settings: Settings) -> bool:
        return repo in self._defined and self._defined[repo][0] is settings

    async def tick(self) -> None:
        heard_at = self._cleaned_at
        for row in await self.take_orders():
            is_cleaned = row.name == CLEAN_UP and (row.last_at or 0) > heard_at
            if is_cleaned:
                self._cleaned_at = max(self._cleaned_at, row.last_at)
            site, job = self._engine.sites.get(row.repo), (row.repo, row.name)
            if not site or job in self._running or row.name not in self._defined.get(row.repo, (None, ()))[1]:
                continue
            if row.due:
                self._start(job, self._run(site, row.name))
            elif is_cleaned and self._own_clean_ups.get(row.repo) != row.last_at:
                # The host that ran the job could reach only its own disk.
                self._start(job, self._clean_too(site))

    async def finish(self) -> None:
        """Waits for the runs that have begun."""
        while self._running:
            await asyncio.wait(self._running.values())

    def _start(self, job: tuple[str, str], work: Coroutine[Any, Any, None]) -> None:
        self._running[job] = task = self._engine.spawn(work)
        task.add_done_callback(lambda _: self._running.pop(job))

    async def _run(self, site: Site, name: str) -> None:
        database, host = self._engine.database, self._engine.host
        settings, defined = self._defined[site.name]
        row = await through_outages(lambda: database.write(jobs.claim, site.name, name, host, time.time()))
        if row is None or name not in defined:
            return
        memory = Memory.model_validate_json(row.memory or "{}")

        async def note(**columns: object) -> bool:
            return await database.write(jobs.note, site.name, name, host, **columns)

        async def remember() -> None:
            if not await note(memory=memory.model_dump_json()):
                raise Problem("The job was removed, or has passed to another host")

        columns: dict[str, object] = {"failures": 0, "error": None}
        retry_at = None
        try:
            async with self._engine.lease.holding(f"job {site.name} {name}"):
                memory.result = await self._perform(site, settings, name, memory, remember)
            log.info(memory.result, repo=site.name, job=name)
            self.failed.pop((site.name, name), None)
        except Exception as error:
            self.failed[site.name, name] = cause = explain(error)
            memory.result, columns = None, {"failures": row.failures + 1, "error": cause}
            log.warning("job failed", repo=site.name, job=name, cause=cause)
            # The poller does the trying again of a scan.
            retry_at = None if name == SCAN else time.time() + retry_wait(row.failures, error)
        now = time.time()
        if name == CLEAN_UP:
            self._own_clean_ups[site.name] = now
        # The schedule may have changed during the run.
        next_at = retry_at or self._defined[site.name][1].get(name, defined[name]).after(now)
        columns |= {"host": None, "last_at": now, "next_at": next_at, "memory": memory.model_dump_json()}
        await through_outages(partial(note, **columns))

    async def _perform(
        self, site: Site, settings: Settings, name: str, memory: Memory, remember: Callable[[], Awaitable[None]]
    ) -> str:
        if name == SCAN:
            await self._engine.poller.scan(site, even_if_paused=True)
            return "Scanned on request"
        if name == CLEAN_UP:
            async with self._cleaning:
                await self._engine.durable.prune(time.time() - WORKFLOWS_KEPT_SECONDS)
                return await clean(site)
        task = next(task for task in settings.task if task.name == name)
        return await run_task(self._engine, site, task, memory, remember)

    async def _clean_too(self, site: Site) -> None:
        try:
            async with self._cleaning:
                await clean(site)
        except Exception as error:
            log.warning("job failed", repo=site.name, job=CLEAN_UP, cause=explain(error))

    async def note_scans(self) -> None:
        """The poller scans far too often to write each time, so its record is copied to the store now and then."""
        health = self._engine.health
        scans = {name: (health.scanned_at.get(name), health.error_of(name, "scan")) for name in self._defined}
        if news := {name: scan for name, scan in scans.items() if scan != self._scans.get(name, (None, None))}:
            await self._engine.database.write(jobs.note_scans, news)
        self._scans = scans


def _define(connection: Connection, wanted: dict[str, dict[str, Schedule]]) -> None:
    now = time.time()
    for repo, named in wanted.items():
        jobs.define(connection, repo, {name: (schedule.text, schedule.after(now)) for name, schedule in named.items()})
