"""The real API and dashboard on a seeded home. No engine runs behind them, so tickets move only when told."""

import asyncio
import json
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from types import SimpleNamespace

from anyio.from_thread import start_blocking_portal
from sqlalchemy import update

from tests import seeding
from towline.home import Home
from towline.server import app
from towline.store import jobs, tables, tickets
from towline.store.database import Database, upsert


class Stage(ExitStack):
    def __init__(self, folder, count, **options):
        super().__init__()
        self.home, self.port, self.trouble = Home(folder), 0, None
        self.tickets = seeding.seed(self.home, count, **options)
        self.database = Database(self.home.database_url)
        self.callback(self.database.engine.dispose)
        self.engine = SimpleNamespace(home=self.home, database=self.database, listeners=set(), sites={})
        self._portal = self.enter_context(start_blocking_portal())
        self._served = self.enter_context(ExitStack())
        self._define_jobs()
        self._take_slots()
        self.beat()
        self.callback(self._portal.start_task_soon(self._keep_beating).cancel)
        self.start()

    def start(self):
        """On the same port as before."""
        listener = app.listen("127.0.0.1", self.port)
        self.port, self.url = listener.getsockname()[1], app.url_of(listener)
        self.access = self._served.enter_context(
            self._portal.wrap_async_context_manager(app.serving(self.engine, listener))
        )

    def stop(self):
        self._served.close()

    def _define_jobs(self):
        now = time.time()
        wanted = {"scan": ("continuous", None), "clean-up": ("every 1h", now + 2280)}
        with self.database.transaction(write=True) as connection:
            for repo in seeding.REPOS:
                docs = {"docs": ("0 6 * * 0", now + 3 * 86400)} if repo == seeding.REPOS[0] else {}
                jobs.define(connection, repo, wanted | docs)
            for name, ago in (("scan", 3), ("clean-up", 1320), ("docs", 4 * 86400)):
                connection.execute(update(tables.job).where(tables.job.c.name == name).values(last_at=now - ago))

    def _take_slots(self):
        held = {"serial": 1, "payload": "{}", "needs_slot": True, "priority": 0, "created_at": 0, "host": "stage"}
        rows = [held | {"id": t.key, "key": t.key, "repo": t.repo} for t in self.tickets if t.status == "running"]
        with self.database.transaction(write=True) as connection:
            upsert(connection, tables.effect, rows)

    def beat(self):
        """As a daemon would report, with `trouble` as the first repository's error."""
        now = time.time()
        quota = {"remaining": 4630, "reset_at": now + 1500, "requests": 1204, "charged": 370}
        said = {"error": None, "scanned_at": now - 2, "quota": quota, "budget": {"day_usd": 100.0, "day_runs": 200}}
        repos = dict.fromkeys(seeding.REPOS, said) | {seeding.REPOS[0]: said | {"error": self.trouble}}
        slots = max(4, sum(ticket.status == "running" for ticket in self.tickets))
        row = {"id": "stage", "name": "build-1", "heartbeat": now, "slots": slots, "term": "1"}
        with self.database.transaction(write=True) as connection:
            upsert(connection, tables.host, [row | {"report": json.dumps({"repositories": repos})}])

    async def _keep_beating(self):
        with suppress(asyncio.CancelledError):
            while True:
                await asyncio.sleep(3)
                await asyncio.to_thread(self.beat)

    def change(self, ticket, **fields):
        """Stores the ticket with those fields, and announces it as the engine would."""
        after = replace(ticket, **fields)
        with self.database.transaction(write=True) as connection:
            before = tickets.lock(connection, after.repo, after.number, time.time())
            tickets.save(connection, before, after, "Observed", time.time())
        self._portal.call(lambda: [listener(after) for listener in list(self.engine.listeners)])
        return after

    def log(self, ticket, text):
        self.home.ticket(ticket.key).mkdir(parents=True, exist_ok=True)
        with self.home.log(ticket.key).open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n")
