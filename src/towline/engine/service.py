"""Starts an engine on a home and its repositories, and stops it cleanly."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from towline.effects.site import Site
from towline.engine.lock import own
from towline.engine.loop import Engine
from towline.engine.opening import Opener
from towline.engine.patience import explain, through_outages
from towline.engine.scheduler import Scheduler
from towline.engine.upkeep import Upkeep
from towline.errors import BadSetup, Outage, Problem
from towline.forge import Forges
from towline.home import Home
from towline.settings.load import load
from towline.settings.model import Settings
from towline.store import repositories
from towline.store.database import Database
from towline.store.migrating import migrate

REOPEN_SECONDS = 30.0


@asynccontextmanager
async def serving(
    home: Home,
    configs: Sequence[Path],
    *,
    slots: int,
    poll: float | None = None,
    polling: bool = True,
    scheduling: bool = True,
    database: Database | None = None,
    prepare: Callable[[Site], Awaitable[None]] | None = None,
) -> AsyncIterator[Engine]:
    """Once this yields, whatever happens on the forge will be seen. It raises only if no repository can be served.

    Without `polling`, scans and jobs are left to the caller. `prepare` sees each repository before any work starts.
    """
    for config in configs:
        # Among several, a broken file may be mended while the others are served. A missing one is a slip of the hand.
        if len(configs) == 1 or not config.exists():
            load(config)
    with own(home) as host:
        database = database or Database(home.database_url)
        migrate(database)
        async with Forges() as forges:
            opener = Opener(home, database, forges)
            sites, broken = await _open_all(opener, configs)
            if prepare:
                await asyncio.gather(*map(prepare, sites))
            engine = Engine(home, database, host, slots, poll)
            upkeep, scheduler = Upkeep(engine, opener, sites), Scheduler(engine)
            try:
                await engine.start(sites, will_poll=polling)
                for config, error in broken.items():
                    engine.spawn(_keep_trying(engine, opener, upkeep, config, error))
                await upkeep.beat()
                engine.keep_running(upkeep.run)
                if polling and scheduling:
                    # A pause must be known before the first poll.
                    await scheduler.take_orders()
                    engine.keep_running(scheduler.run)
                if polling:
                    engine.keep_running(engine.poller.run)
                yield engine
            finally:
                await engine.stop()
                # DBOS made its own threads the loop's default, and has ended them.
                asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
                with suppress(Outage):
                    await scheduler.note_scans()
                    await upkeep.say_goodbye()


async def _open(opener: Opener, config: Path) -> Site:
    settings: Settings = await asyncio.to_thread(load, config)
    return await opener.open(config, settings)


async def _open_all(opener: Opener, configs: Sequence[Path]) -> tuple[list[Site], dict[Path, BaseException]]:
    results = await asyncio.gather(*(_open(opener, config) for config in configs), return_exceptions=True)
    sites = [result for result in results if isinstance(result, Site)]
    broken = {config: result for config, result in zip(configs, results, strict=True) if not isinstance(result, Site)}
    if not sites:
        raise next(iter(broken.values()))
    first: dict[str, Site] = {}
    for site in sites:
        if first.setdefault(site.name, site) is not site:
            raise BadSetup(f"{first[site.name].config} and {site.config} both name {site.name}. Keep one.")
    return sites, broken


async def _keep_trying(engine: Engine, opener: Opener, upkeep: Upkeep, config: Path, error: BaseException) -> None:
    rows = await through_outages(partial(engine.database.read, repositories.registered))
    name = next((row.name for row in rows if row.config == str(config)), str(config))
    upkeep.unopened.add(name)
    while True:
        engine.health.failed(name, "start", explain(error))
        await asyncio.sleep(REOPEN_SECONDS)
        try:
            site = await _open(opener, config)
        except Problem as problem:
            error = problem
        else:
            upkeep.unopened.discard(name)
            engine.health.mended(name, "start")
            return await engine.add(site)
