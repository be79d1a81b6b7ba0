"""A stand-in forge with one repository, the real daemon, real git and the sandbox, and people to play."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path

import tomlkit
from sqlalchemy import select

from tests import parts
from tests.openapi.check import violations
from tests.rehearsal.people import USERS, People
from tests.stories.puppet import PROGRAM, Puppet
from towline.rehearsal.model import ScriptedModel
from towline.rehearsal.standin import running
from towline.store import tables
from towline.store.database import Database

FILES = {
    "greeting.txt": "helo\n",
    "check.sh": 'for t in tests/*.sh; do sh "$t" || exit 1; done\n',
    "tests/exists.sh": "test -f greeting.txt\n",
}
TOWLINE = str(Path(sys.executable).with_name("towline"))
PATIENCE = float(os.environ.get("STORY_PATIENCE", "90"))


def until(what, test, seconds=PATIENCE):
    """`what` may be a function, to describe the last state seen."""
    deadline = time.monotonic() + seconds
    while not (value := test()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return value


def merged(base, over):
    """A key whose new value is None is left out."""
    both = base | {k: merged(base.get(k, {}), v) if isinstance(v, dict) else v for k, v in over.items()}
    return {key: value for key, value in both.items() if value is not None}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class World(contextlib.ExitStack):
    """With `model`, a script for the scripted model, the agent is the real OpenCode. Otherwise it is `self.agent`.

    Starting a daemon takes seconds, so stories that neither restart it nor change its settings share one world.
    """

    def __init__(self, folder, config=None, files=None, model=None, account="bot", webhook=False):
        super().__init__()
        parts.need("bwrap")
        self.dir, self.account, self.port, self.daemon = folder, account, free_port(), None
        for name in ("clone", "home"):
            (folder / name).mkdir(parents=True)
        self.url = self.enter_context(running(folder / "forge", USERS))
        self.api = People(self.url, folder / "clone")
        self.api.create_repo(FILES | (files or {}))
        self.env = {"PATH": parts.PATH, "HOME": str(folder / "home"), "LANG": "C.UTF-8"}
        self.env |= {"TOWLINE_HOME": str(folder / "state"), "TOWLINE_TOKEN": f"standin-token-{account}"}
        self.config = {
            "repo": "acme/widgets",
            "mention": "@bot",
            "forge": {"api_url": self.url, "pace": False},
            "work": {"checks": [["sh", "check.sh"]]},
            "merge": {"required_checks": ["ci"]},
            "budget": {"day_runs": 10_000},
        }
        if model:
            parts.need("opencode")
            self.model = self.enter_context(ScriptedModel(model))
            self.env |= self.model.environment(folder / "opencode")
        else:
            self.agent = self.enter_context(Puppet())
            self.callback(self.agent.shutdown)
            command = [str(Path(sys.executable).resolve()), "-I", "-S", "-c", PROGRAM, str(self.agent.port)]
            self.config["agent"] = {"driver": "command", "command": command}
            self.config["sandbox"] = {"hosts": [f"127.0.0.1:{self.agent.port}"]}
        self.configure(config or {})
        if webhook:
            self.env["TOWLINE_WEBHOOK_SECRET"] = secret = "a-test-webhook-secret"
            hook = {"url": f"http://127.0.0.1:{self.port}/webhook", "content_type": "json", "secret": secret}
            self.api("POST ~/hooks", {"config": hook, "events": ["*"]})

    def configure(self, changes):
        self.config = merged(self.config, changes)
        (self.dir / "towline.toml").write_text(tomlkit.dumps(self.config), encoding="utf-8")

    # Towline

    def start(self, *flags, poll=0.25, **env):
        log = self.dir / f"daemon-{time.time_ns()}.log"
        command = [TOWLINE, "run", "--config", "towline.toml", "--port", str(self.port), "--poll", str(poll), *flags]
        with log.open("wb") as out:
            self.daemon = daemon = subprocess.Popen(command, env=self.env | env, cwd=self.dir, stdout=out, stderr=out)
        self.callback(self.stop, daemon)
        until("the daemon", lambda: "ready:" in log.read_text() or daemon.poll() is not None)
        assert daemon.poll() is None, log.read_text()
        return self

    def stop(self, daemon=None):
        daemon = daemon or self.daemon
        daemon.terminate()
        try:
            return daemon.wait(30)
        finally:
            daemon.kill()

    def crash(self):
        self.daemon.kill()
        self.daemon.wait()

    def log(self):
        return "".join(path.read_text() for path in sorted(self.dir.glob("daemon-*.log")))

    def cli(self, *words, code=0, **env):
        """Its output, with standard error too if it is meant to fail."""
        done = subprocess.run([TOWLINE, *words], env=self.env | env, cwd=self.dir, capture_output=True, text=True)
        assert done.returncode == code, f"towline {' '.join(words)} exited with {done.returncode}: {done.stderr}"
        return done.stdout + (done.stderr if code else "")

    @cached_property
    def database(self):
        database = Database(self.env.get("TOWLINE_DATABASE_URL") or f"sqlite:///{self.dir}/state/towline.db")
        self.callback(database.engine.dispose)
        return database

    def rows(self, query):
        with self.database.transaction() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    def ticket(self, number):
        table = tables.ticket
        columns = [column for column in table.c if column.name != "state"]
        found = self.rows(select(*columns).where(table.c.key == f"acme/widgets#{number}", table.c.status != "idle"))
        return found[0] if found else {}

    def reaches(self, number, reason="", **wanted):
        """Waits until the reason holds that text and each field has that value, or one of that tuple."""

        def fits():
            ticket = self.ticket(number)
            fields = all(ticket.get(k) in (v if isinstance(v, tuple) else (v,)) for k, v in wanted.items())
            return fields and reason in ticket.get("reason", "") and ticket

        return until(lambda: f"{reason!r} {wanted}; it is {self.ticket(number)}\n{self.log()[-3000:]}", fits)

    def settle(self):
        """Waits until Towline has polled a few times and found nothing to do. Held agents may still be running."""

        def counts():
            return self.api("GET /_stand-in/counts")[self.account]

        def polls(start):
            rows = self.api(f"GET /_stand-in/log?user={self.account}&start={start}&bodies=false")
            return sum(row["path"].endswith("/pulls/comments") for row in rows)

        def is_quiet():
            before = counts()
            start = sum(each["requests"] + each["git"] for each in self.api("GET /_stand-in/counts").values())
            until("a few polls", lambda: polls(start) >= 3)
            pending = self.rows(select(tables.effect.c.id).where(~tables.effect.c.needs_slot))
            unread = self.rows(select(tables.look.c.key))
            return not pending and not unread and all(counts()[k] == before[k] for k in ("writes", "git"))

        until("Towline to settle", is_quiet)

    def shown(self, number):
        """Waits for the status comment and the label to catch up, and gives the comment."""
        until("the status to be shown", lambda: not self.ticket(number)["unshown"])
        return next((body for body in self.said(number, status=True) if "-status -->" in body), None)

    def check(self):
        assert "unexpected error" not in self.log(), self.log()
        assert violations(self.url, user=self.account) == []

    def writes(self, start=0):
        return self.api(f"GET /_stand-in/log?user={self.account}&kind=write&start={start}")

    # People and CI

    def issue(self, body="Please add a note.", title="A note is missing", user="maint", **script):
        """Keyword arguments script the agent's roles for the new issue, before anything can start on it."""
        with self.agent.scripting if script else contextlib.nullcontext():
            number = self.api.issue(user, title=title, body=body)["number"]
            if script:
                self.agent.script(number, **script)
        return number

    def comment(self, number, body, user="maint"):
        return self.api.comment(body, number, user)["id"]

    def run(self, command="/run", **issue):
        self.comment(number := self.issue(**issue), command)
        return number

    def label(self, number, *names, user="maint"):
        self.api(f"POST ~/issues/{number}/labels", {"labels": list(names)}, user)

    def labels(self, number):
        return {label["name"] for label in self.api(f"GET ~/issues/{number}")["labels"]}

    def is_open(self, number):
        return self.api(f"GET ~/issues/{number}")["state"] == "open"

    def said(self, number, status=False):
        """Towline's comments there, without the status comment unless asked."""
        bodies = [comment["body"] for comment in self.api(f"GET ~/issues/{number}/comments?per_page=100")]
        return [body for body in bodies if body.startswith("<!-- towline:") and (status or "-status -->" not in body)]

    def says(self, number, text):
        def found():
            return next((body for body in self.said(number) if text in body), None)

        return until(lambda: f"{text!r} in {self.said(number)}; the ticket is {self.ticket(number)}", found)

    def pulls(self, number):
        every = self.api("GET ~/pulls?state=all&per_page=100")
        return [pull for pull in every if f"{pull['head']['ref']}-".startswith(f"towline/issue-{number}-")]

    def pull(self, number):
        """The ticket's pull request as it is now, once it has one."""
        pull = until(lambda: f"a pull request; it is {self.ticket(number)}", lambda: self.ticket(number).get("pr"))
        return self.api(f"GET ~/pulls/{pull}")

    def ready(self, number, **wanted):
        """The pull request, once it waits for a person."""
        self.reaches(number, phase="human_review", status="waiting", needs_person=True, **wanted)
        return self.pull(number)

    def ci(self, pull, state="success", name="ci"):
        self.api(f"POST ~/statuses/{pull['head']['sha']}", {"state": state, "context": name, "description": state})

    def review(self, pull, event="APPROVE", user="maint", **fields):
        body = {"event": event, "commit_id": pull["head"]["sha"], **fields}
        return self.api(f"POST ~/pulls/{pull['number']}/reviews", {k: v for k, v in body.items() if v}, user)

    def is_merged(self, pull):
        return self.api(f"GET ~/pulls/{pull['number']}")["merged"]

    def land(self, number):
        pull = self.ready(number)
        self.ci(pull)
        self.review(pull, user="second")
        self.reaches(number, status="finished", ending="merged")
        return pull

    def file(self, branch, name):
        return self.api.git("show", f"{self.api.fetch(branch)}:{name}")

    def push(self, branch, files):
        return self.api.push(branch, files, onto=self.api.fetch(branch))
