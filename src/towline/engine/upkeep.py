"""What a running daemon does every few seconds: say that it lives, take up changed settings, and admit what waits."""

import asyncio
import json
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import structlog
from sqlalchemy import Connection

from towline.effects.site import Site
from towline.engine.loop import Engine
from towline.engine.opening import Opener
from towline.engine.patience import explain
from towline.errors import BadSetup
from towline.settings.load import load
from towline.store import tables
from towline.store.database import upsert

BEAT_SECONDS = 3.0
ASLEEP_SECONDS = 30.0
log = structlog.get_logger()


def _stamp(config: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = config.stat()
        return found.st_mtime_ns, found.st_size
    return None


class Upkeep:
    def __init__(self, engine: Engine, opener: Opener, sites: list[Site]) -> None:
        self._engine, self._opener = engine, opener
        self._stamps = {site.config: _stamp(site.config) for site in sites}
        self.unopened: set[str] = set()
        """Repositories that this daemon should serve and cannot yet."""

    async def run(self) -> None:
        engine = self._engine
        while True:
            await self.beat()
            await engine.performer.redispatch_the_lost()
            await engine.admit()
            slept_at = time.time()
            await asyncio.sleep(BEAT_SECONDS)
            for site in list(engine.sites.values()):
                if time.time() - slept_at > ASLEEP_SECONDS:
                    site.steady_since = time.time()
                if self._stamps.setdefault(site.config, stamp := _stamp(site.config)) != stamp:
                    self._stamps[site.config] = stamp
                    await self._reload(site)

    async def beat(self) -> None:
        engine = self._engine
        repos = {
            name: {
                "error": engine.health.error(name),
                "scanned_at": engine.health.scanned_at.get(name),
                "quota": vars(engine.sites[name].forge.quota()) if name in engine.sites else None,
                "budget": vars(engine.sites[name].settings.budget) if name in engine.sites else None,
            }
            for name in {*engine.sites, *self.unopened}
        }
        report = {"pid": os.getpid(), "repositories": repos, "unreadable": engine.looks.errors}
        await engine.database.write(self._write_beat, json.dumps(report), time.time())

    def _write_beat(self, connection: Connection, report: str, now: float) -> None:
        row = {"id": self._engine.host, "name": socket.gethostname(), "slots": self._engine.slots}
        upsert(connection, tables.host, [row | {"heartbeat": now, "report": report}])

    async def say_goodbye(self) -> None:
        await self._engine.database.write(self._write_beat, "{}", 0)

    async def _reload(self, site: Site) -> None:
        try:
            if not site.config.exists():
                raise BadSetup(f"{site.config} is gone")
            settings = await asyncio.to_thread(load, site.config)
            if (settings.repo, settings.forge) != (site.settings.repo, site.settings.forge):
                raise BadSetup(f"{site.config}: a change to `repo` or [forge] needs a restart")
            site.sandbox = await self._opener.sandbox_for(site.config, settings, site.forge)
        except Exception as error:
            self._engine.health.failed(
                site.name, "settings", f"{explain(error)} (the last good settings stay in force)"
            )
        else:
            site.settings = settings
            self._engine.health.mended(site.name, "settings")
            log.info("settings reloaded", repo=site.name)
            await self._engine.add(site)
