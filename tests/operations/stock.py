"""A store that holds whatever a test puts there, and no daemon."""

import json
import os
import socket
import time
from dataclasses import replace

from towline.core import stances
from towline.core.proof import CheckRun, FileChange, Proof
from towline.core.records import Brief, Publication
from towline.core.steps import Rest
from towline.core.ticket import Ticket
from towline.home import Home
from towline.store import repositories, tables, tickets
from towline.store.database import Database, upsert
from towline.store.migrating import migrate

REPO = "acme/widgets"
COMMIT = "1a2b3c4" + "0" * 33
PROOF = Proof(COMMIT, "f" * 40, (FileChange("src/io.py", 3, 1),), (CheckRun("pytest -q", "passed", 2.0),))
MERGED = stances.Finished("merged", "Merged")
HOSTILE = "[red]a[/red] \x1b[2J\x1b]0;title\x07\x9b1m\u202eb\r\nc {0}"


def published(pull):
    return Publication(pull, f"https://forge.test/{REPO}/pull/{pull}", PROOF, 0)


class Stock:
    def __init__(self, folder):
        self.folder, self.home = folder, Home(folder / "state")
        self.home.create()
        self.database = Database(self.home.database_url)
        migrate(self.database)
        (self.home.path / "host").write_text("ours\n")

    def read(self, query, *args, **kwargs):
        with self.database.transaction() as connection:
            return query(connection, *args, **kwargs)

    def write(self, query, *args, **kwargs):
        with self.database.transaction(write=True) as connection:
            return query(connection, *args, **kwargs)

    def ticket(self, number, stance=None, phase="dev", *, repo=REPO, title="A title", at=None, kind=None, **fields):
        """Makes the ticket, or moves it on."""
        at = at or time.time()
        given = {"step": Rest(phase), "round": 1, "brief": Brief(title, kind=kind)} | fields
        before = self.write(tickets.lock, repo, number, at)
        after = replace(before, stance=stance or stances.Waiting("Waiting for CI"), **given)
        self.write(tickets.save, before, after, "Observed", at)
        return after

    def repository(self, name=REPO, text=None):
        config = self.folder / name.replace("/", "-") / "towline.toml"
        config.parent.mkdir()
        config.write_text(text or f'repo = "{name}"\n')
        self.write(repositories.register, name, config)
        return config

    def beat(self, *served, host="ours", age=0, pid=None, report=None, **said):
        repos = {name: {"error": None, "scanned_at": time.time()} | said for name in served}
        report = report or json.dumps({"pid": pid or os.getpid(), "repositories": repos})
        row = {"id": host, "name": socket.gethostname(), "heartbeat": time.time() - age, "slots": 4, "report": report}
        self.write(upsert, tables.host, [row])

    def run(self, number, role, usd, model=None, at=None, repo=REPO):
        at = at or time.time()
        row = {"id": f"{repo}{number}{role}{at}", "key": f"{repo}#{number}", "repo": repo, "role": role, "model": model}
        row |= {"day": int(at // 86400), "at": at, "usd": usd, "tokens": 100, "counts": True}
        self.write(upsert, tables.run, [row])

    def log(self, ticket: Ticket, text):
        path = self.home.log(ticket.key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
