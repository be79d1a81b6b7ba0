"""Asks the forge what moved. All repositories and waiting pull requests share one allowance of requests."""

import asyncio
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import structlog
from sqlalchemy import Connection

from towline.effects.observing import read_pull
from towline.effects.site import Site
from towline.engine.intake import worth_a_look
from towline.engine.patience import back_off, explain
from towline.forge.protocol import Activity
from towline.store import hosts, repositories, tickets
from towline.text.secrets import scrub

if TYPE_CHECKING:
    from towline.engine.loop import Engine

REQUESTS_PER_SECOND = 5.0
BURST = 40.0
AT_ONCE = 16
CLAIM_EVERY = 2.0
IN_FLIGHT, QUIET, LONG_WAIT, WITH_WEBHOOKS, RECHECK = 2.0, 5.0, 30.0, 30.0, 300.0
WEBHOOKS_TRUSTED_FOR = 3600.0
log = structlog.get_logger()


@dataclass
class Target:
    """A repository's feeds, or one live ticket."""

    site: Site
    number: int | None = None
    pull: tuple[int, str] | None = None
    is_taken_up: bool = False
    active_at: float = field(default_factory=time.time)
    polled_at: float = 0
    rechecked_at: float = field(default_factory=time.time)
    not_before: float = 0
    failures: int = 0
    busy: bool = False
    last: object = None
    rows: set[int] = field(default_factory=set)

    @property
    def cost(self) -> int:
        return 3 if self.number is None else 6 if self.pull else 1


class Poller:
    def __init__(self, engine: "Engine", interval: float | None) -> None:
        """A fixed `interval` overrides both the back-off and the allowance."""
        self._engine, self._fixed = engine, interval
        self._targets: dict[tuple[str, int | None], Target] = {}
        self._in_flight: set[str] = set()
        self._cursors: dict[str, float] = {}
        self._delivered_at: dict[str, float] = {}
        self._tokens, self._filled_at = BURST, time.monotonic()
        self._share = 1.0
        self._room = asyncio.Semaphore(AT_ONCE)
        self.polled: set[str] = set()
        """The repositories that this host polls for the whole fleet."""
        self.paused: set[str] = set()
        """Repositories in which new requests are not looked for. Their live tickets are still followed."""
        self.stale = True
        """The set of live tickets may have changed."""

    def note_delivery(self, site: Site) -> None:
        self._delivered_at[site.name] = time.time()

    def hurry(self, site: Site) -> None:
        if target := self._targets.get((site.name, None)):
            target.polled_at = 0

    async def run(self) -> None:
        self.stale, claimed_at = True, 0.0
        while True:
            if self.stale or (self._engine.database.is_shared and time.monotonic() - claimed_at > CLAIM_EVERY):
                claimed_at = time.monotonic()
                await self._claim()
            if self.stale:
                self.stale = False
                await self._find_targets()
            await asyncio.sleep(self._dispatch(time.time()))

    async def _claim(self) -> None:
        engine = self._engine
        pollers = await engine.database.read(hosts.pollers)
        if any(pollers.get(name) is None for name in engine.sites):
            async with engine.lease.attending():
                pollers = await engine.database.write(hosts.claim_polling, engine.host, list(engine.sites))
        polled = {name for name in engine.sites if pollers.get(name) == engine.host}
        self._share = len(polled) / max(sum(host is not None for host in pollers.values()), 1)
        if polled != self.polled:
            self.polled, self.stale = polled, True
            self._cursors = {name: cursor for name, cursor in self._cursors.items() if name in polled}

    async def _find_targets(self) -> None:
        engine, earlier = self._engine, self._targets
        sites = {name: site for name, site in engine.sites.items() if name in self.polled}
        rows = await engine.database.read(tickets.live, None, list(sites))
        self._targets = {(name, None): earlier.get((name, None)) or Target(site) for name, site in sites.items()}
        self._in_flight = {
            row.repo for row in rows if row.phase != "triage" and row.status not in ("blocked", "failed")
        }
        for row in rows:
            if site := sites.get(row.repo):
                target = earlier.get((row.repo, row.number)) or Target(site, row.number, polled_at=time.time())
                target.pull, target.active_at = (row.pr, row.head) if row.pr else None, row.updated_at
                target.is_taken_up = row.phase != "triage"
                self._targets[row.repo, row.number] = target

    def _interval(self, target: Target, now: float) -> float:
        if target.number is not None and not target.is_taken_up:
            return RECHECK
        if target.number is not None and target.pull is None:
            return self._fixed * 10 if self._fixed else LONG_WAIT
        if self._fixed:
            return self._fixed
        if now - self._delivered_at.get(target.site.name, 0) < WEBHOOKS_TRUSTED_FOR:
            return WITH_WEBHOOKS
        if target.number is None:
            return IN_FLIGHT if target.site.name in self._in_flight else QUIET
        return min(max(IN_FLIGHT, (now - target.active_at) / 20), LONG_WAIT)

    def _dispatch(self, now: float) -> float:
        """Starts the polls that are due and can be afforded, and returns how long to sleep."""
        clock = time.monotonic()
        self._tokens = min(BURST, self._tokens + (clock - self._filled_at) * REQUESTS_PER_SECOND * self._share)
        self._filled_at = clock
        due, soonest = [], 1.0
        for target in self._targets.values():
            interval = self._interval(target, now)
            if (wait := max(target.polled_at + interval, target.not_before) - now) > 0 or target.busy:
                soonest = min(soonest, max(wait, 0.1) if target.busy else wait)
            else:
                # When there is not enough to go round, what has long been quiet is the first to slow down.
                quietness = 1 + min((now - target.active_at) / 600, 10)
                due.append(((now - target.polled_at) / interval / quietness, target))
        for _, target in sorted(due, key=lambda pair: pair[0], reverse=True):
            if not self._fixed and self._tokens < target.cost:
                return 1.0
            self._tokens -= target.cost
            target.busy, target.polled_at = True, now
            self._engine.spawn(self._poll(target))
        return min(soonest, self._fixed or 1.0)

    async def _poll(self, target: Target) -> None:
        site = target.site
        try:
            async with self._room:
                await (self.scan(site, target) if target.number is None else self._glance(target, target.number))
            target.failures = 0
        except Exception as error:
            target.not_before = time.time() + back_off(target.failures, error)
            target.failures += 1
            if target.number is None:
                site.steady_since = time.time()
                self._engine.health.failed(site.name, "scan", explain(error))
            else:
                self._engine.looks.want(site, target.number)
        finally:
            target.busy = False

    async def _glance(self, target: Target, number: int) -> None:
        """Reviews, checks and deletions are in no feed. Now and then the whole ticket is read, for whatever else."""
        facts = await read_pull(target.site, *target.pull) if target.pull else None
        mark = hash((facts, *(comment.id for comment in await target.site.forge.comments(number))))
        if mark != target.last or time.time() - target.rechecked_at >= RECHECK:
            target.last, target.rechecked_at = mark, time.time()
            self._tokens -= target.cost
            self._engine.looks.want(target.site, number)

    async def scan(self, site: Site, target: Target | None = None, *, even_if_paused: bool = False) -> None:
        """Reads the feeds once. The subjects to look at are stored with the new cursor, so that a crash loses none."""
        if site.name in self.paused and not even_if_paused:
            return await self._follow_only(site)
        if site.name not in self._cursors:
            self._cursors[site.name] = (await site.database.read(repositories.get, site.name)).cursor
        target = target or self._targets.get((site.name, None)) or Target(site)
        # The forge returns rows only once, so they are held until they are stored.
        if not isinstance(target.last, Activity):
            found = await site.forge.activity(self._cursors[site.name])
            if not (found.issues or found.comments):
                return self._engine.health.scanned(site.name)
            target.last = _without_repeats(found, target)
        activity = target.last
        numbers = await worth_a_look(site, activity)
        await site.database.write(_store_scan, site.name, activity, numbers)
        target.last, target.active_at, self._cursors[site.name] = None, time.time(), activity.cursor
        self._engine.health.scanned(site.name)
        for number in numbers:
            self._engine.looks.want(site, number)
        return None

    async def _follow_only(self, site: Site) -> None:
        for name, number in self._targets:
            if name == site.name and number is not None:
                self._tokens -= 2
                self._engine.looks.want(site, number)


def _without_repeats(found: Activity, target: Target) -> Activity:
    """Feeds overlap from one poll to the next."""
    earlier, target.rows = target.rows, {hash(row) for row in (*found.issues, *found.comments)}
    issues = tuple(issue for issue in found.issues if hash(issue) not in earlier)
    return replace(found, issues=issues, comments=tuple(c for c in found.comments if hash(c) not in earlier))


def _store_scan(connection: Connection, repo: str, activity: Activity, numbers: set[int]) -> None:
    titles = {issue.number: scrub(issue.title) for issue in activity.issues if not issue.is_pull}
    repositories.index_titles(connection, repo, titles)
    repositories.want_looks(connection, repo, numbers, time.time())
    repositories.note(connection, repo, cursor=activity.cursor)
