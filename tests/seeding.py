"""Fills a home with made-up tickets, their history, runs and logs. The same count gives the same tickets."""

import hashlib
import os
import random
import subprocess
import time
from dataclasses import replace

from sqlalchemy import insert

from towline.core import stances, steps
from towline.core.budget import day_of
from towline.core.facts import Person
from towline.core.gate import NOT_ELIGIBLE
from towline.core.proof import CheckRun, Evidence, FileChange, Proof, Trial
from towline.core.records import Brief, GateView, Publication, Spend, Verdict, Work
from towline.core.reports import Finding
from towline.core.ticket import Ticket
from towline.store import repositories, tables, tickets
from towline.store.codec import TICKET
from towline.store.database import Database
from towline.store.migrating import migrate

REPOS = ("acme/widgets", "acme/billing", "acme/handbook")
MODELS = ("example/large", "example/large", "example/small")
MAINTAINER = Person(7, "maint", can_write=True)
DAYS = 30
TITLES = (
    ("bug", "Retry-After is ignored when it is given as a date"),
    ("feature", "Export invoices as CSV"),
    ("bug", "Search drops results with accents in them"),
    ("chore", "Drop support for Python 3.9"),
    ("test", "Cover the cursor's last page"),
    ("feature", "Add a --quiet flag to the importer"),
    ("bug", "Totals are off by a cent after a partial refund"),
    ("wiki", "Document the webhook's signature"),
    ("bug", "Uploads over 2 GB fail without a message"),
    ("chore", "Replace the deprecated utcnow calls"),
    ("feature", "Let a report be sorted by several columns"),
    ("bug", "The cache keeps entries past their expiry"),
    ("test", "Test the migration from schema 14"),
    ("wiki", "Explain how rate limits are counted"),
    ("bug", "Daylight saving shifts weekly reminders by an hour"),
    ("feature", "Show the currency beside each amount"),
    ("chore", "Pin the base image by digest"),
)
BEFORE = {
    "src/retry.py": "import time\n\n\ndef delay(reply):\n"
    '    header = reply.headers.get("Retry-After")\n    if header and header.isdigit():\n'
    "        return int(header)\n    return 1\n",
    "tests/test_retry.py": 'def test_seconds():\n    assert delay(reply("30")) == 30\n',
}
AFTER = {
    "src/retry.py": "import time\nfrom email.utils import parsedate_to_datetime\n\n\ndef delay(reply):\n"
    '    header = reply.headers.get("Retry-After")\n    if not header:\n        return 1\n'
    "    if header.isdigit():\n        return int(header)\n"
    "    return max(0, parsedate_to_datetime(header).timestamp() - time.time())\n",
    "tests/test_retry.py": BEFORE["tests/test_retry.py"]
    + "\n\ndef test_a_date(clock):\n    assert delay(reply(clock.http_date(after=90))) == 90\n",
}
ACTIVITY = """== Preparing the workspace
$ uv sync
uv sync passed in 2.4 s
== Writing the change
read src/retry.py
grep Retry-After
The header may be a number of seconds or an HTTP date; only the first is handled.
edit tests/test_retry.py
edit src/retry.py
bash uv run pytest -q tests/test_retry.py
Both forms are now read, and a date in the past means no wait.
== Running the checks
$ uv run pytest -q
214 passed in 11.82s
uv run pytest -q passed in 12.3 s
$ uv run ruff check
All checks passed!
uv run ruff check passed in 0.4 s"""
OPENING = (
    ("dev", "queued", "Waiting for a free slot", 4),
    ("dev", "running", "Preparing the workspace", 15),
    ("dev", "running", "Writing the change", 330),
    ("verify", "running", "Running the checks", 70),
    ("publish", "running", "Publishing {commit}", 6),
    ("review", "running", "Reviewing {commit}", 140),
    ("human_review", "waiting", "Waiting for approval of {commit}", 2100),
    ("merge", "running", "Merging {commit}", 25),
)
"""The way of a ticket that meets no trouble, with the usual seconds at each stop."""


def _commits(home, repo):
    """A base and some fixes in the repository's mirror, so that there is a diff to show."""
    mirror = home.repository(repo) / "mirror.git"
    stream = ""
    for files in (BEFORE, *[AFTER] * 17):
        stream += "commit refs/heads/main\ncommitter maint <maint@example.com> 1700000000 +0000\ndata 0\n"
        stream += "".join(f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())

    def git(*words, given=None):
        env = {"PATH": os.environ["PATH"], "GIT_DIR": str(mirror)}
        return subprocess.run(["git", *words], input=given, env=env, check=True, capture_output=True, text=True).stdout

    mirror.mkdir(parents=True, exist_ok=True)
    git("init", "--bare")
    git("fast-import", "--force", given=stream)
    return git("rev-list", "--reverse", "main").split()


def _proof(base, commit):
    changes = (FileChange("src/retry.py", 5, 2), FileChange("tests/test_retry.py", 4))
    checks = (CheckRun("uv run pytest -q", "passed", 12.3), CheckRun("uv run ruff check", "passed", 0.4))
    trials = (Trial("failed", 11.9), Trial("passed", 12.1), Trial("skipped", note="nothing failed"))
    return Proof(commit, base, changes, checks, Evidence(*trials, ("tests/test_retry.py::test_a_date",)))


def _under_way(commit):
    """Each: how many stops of OPENING lie behind it, its step and its stance."""
    working, short = stances.Working(1, began=True), commit[:7]
    code, rest = steps.Code(steps.TheIssue(), session="s1"), steps.Rest("human_review")
    failing = CheckRun("uv run pytest -q", "failed", 12.9, "E   assert 1049 == 1050\n1 failed, 213 passed in 12.41s")
    fix = steps.Code(steps.FailedChecks((failing,)), session="s1")
    question, waiting = (
        "Should accents be ignored in tags too, or only in titles?",
        "Waiting for a maintainer's answer on the issue",
    )
    asking = stances.Asking("question", "p", 0, question, waiting)
    return (
        (6, rest, stances.Waiting(f"Waiting for approval of {short}", on_person=True)),
        (2, code, working),
        (3, code, asking),
        (3, steps.Verify(), working),
        (5, steps.Review(commit, session="s2"), working),
        (7, steps.Rest("merge"), stances.Waiting("Waiting for CI: `build`, `lint`")),
        (4, fix, stances.Failed("The checks still fail, and the limit of 3 turns is reached")),
        (0, steps.Triage(session="s0"), working),
        (0, code, stances.Working(1, began=False)),
        (4, fix, working),
        (0, steps.Plan(session="s0"), stances.Working(1, began=False)),
        (7, steps.Rest("merge"), stances.Waiting("Waiting for CI: `build`")),
        (0, steps.Triage(session="s0"), stances.Working(1, began=False)),
        (3, code, stances.Retrying(0, "The model's provider is overloaded; trying again in 16 s")),
        (3, steps.Verify(), stances.Working(1, began=False)),
        (5, steps.Review(commit, session="s2"), stances.Working(1, began=False)),
    )


def _over(dice, pull, commit):
    merged = (8, steps.Rest("done"), stances.Finished("merged", f"Merged #{pull} at {commit[:7]}"))
    rejected = (7, steps.Rest("done"), stances.Finished("rejected", "The pull request was closed without merging"))
    return dice.choices((merged, rejected, (3, steps.Verify(), stances.Closed())), (87, 11, 2))[0]


def _ticket(index, repo, proof, state, dice):
    stops, step, stance = state
    kind, title = TITLES[index % len(TITLES)]
    number = number_of(index)
    url = f"https://forge.example/{repo}"
    brief = Brief(
        title, url=f"{url}/issues/{number}", author=MAINTAINER, from_stranger=False, requester=MAINTAINER, kind=kind
    )
    ticket = Ticket(repo, number, born=1, serial=9, step=step, stance=stance, brief=brief, round=int(stops > 0))
    ticket.turn = 3 if isinstance(stance, stances.Failed) else dice.choice((0, 0, 0, 1, 2)) * (stops > 6)
    ticket.work = Work(f"towline/issue-{number}", "main", pinned=True, session="s1")
    if stops >= 5:
        ticket.publication = Publication(number + 1, f"{url}/pull/{number + 1}", proof, after_comment=0)
    if stops >= 6:
        nit = Finding("nit", "A malformed date raises; consider falling back to one second.", "src/retry.py", 11)
        text = "The fix reads both forms of the header, and the new test fails without it."
        ticket.verdicts = (Verdict(proof.commit, True, text, (nit,)),)
        ticket.gate = GateView((NOT_ELIGIBLE,), "CI is green", "maint" if stops > 6 else None, 0, "green")
        if ticket.reason.startswith("Waiting for CI"):
            ticket.gate = replace(ticket.gate, ci=ticket.reason, ci_state="pending")
    if isinstance(step, steps.Code) and isinstance(step.cause, steps.FailedChecks):
        ticket.failed_checks = step.cause.checks
    return ticket


def _past(ticket, stops, commit, end, dice):
    """Its history and its runs, counted back from `end`."""
    history = [{"phase": ticket.phase, "status": ticket.status, "reason": ticket.reason, "at": end}]
    runs, model = [], dice.choice(MODELS)
    for phase, status, reason, seconds in reversed(OPENING[:stops]):
        end -= seconds * dice.uniform(0.4, 1.8)
        history.insert(0, {"phase": phase, "status": status, "reason": reason.format(commit=commit[:7]), "at": end})
        if role := {"Writing": "dev", "Reviewing": "review"}.get(reason.split()[0]):
            usd = round(seconds * dice.uniform(0.0005, 0.003) * (0.3 if model.endswith("small") else 1), 4)
            run = {"id": f"{ticket.key}-{role}", "key": ticket.key, "repo": ticket.repo, "role": role, "model": model}
            runs.append(run | {"day": day_of(end), "at": end, "usd": usd, "tokens": int(usd * 2e5), "counts": True})
    return [entry | {"key": ticket.key, "event": "Observed"} for entry in history], runs


def number_of(index):
    return 100 + 2 * index


def _write_log(home, ticket, stops, began):
    lines = ACTIVITY.splitlines()[: None if stops > 2 else 10]
    stamps = (time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(began + 4 * n)) for n in range(len(lines)))
    home.ticket(ticket.key).mkdir(parents=True, exist_ok=True)
    text = "".join(f"{stamp} {line}\n" for stamp, line in zip(stamps, lines, strict=True))
    home.log(ticket.key).write_text(text, encoding="utf-8")


def seed(home, count, *, live=None, repos=REPOS, now=None):
    """Stores `count` tickets, of which the first `live` are under way and the rest ended in the last 30 days.

    Returns those under way. They have no effects queued, so nothing runs for them.
    """
    now, dice = now or time.time(), random.Random(count)
    live = min(count, 16 + count // 100) if live is None else live
    home.create()
    database = Database(home.database_url)
    migrate(database)
    ages = sorted(86400 * DAYS * dice.random() ** 1.25 for _ in range(count - live))
    real = {repo: _commits(home, repo) for repo in repos}
    rows, history, runs, under_way = [], [], [], []
    for index in range(count):
        repo = repos[index % len(repos) if index % 4 == 3 or index > 4 else 0]
        base, commit = real[repo][0], real[repo][1 + index % 17]
        if index < live:
            stops, step, stance = _under_way(commit)[index % 16]
            if index >= 16 and isinstance(stance, stances.Working):
                stance = replace(stance, began=False)
            state, end = (stops, step, stance), now - dice.uniform(20, 5000 if stops == 6 else 400)
        else:
            commit = hashlib.sha1(str(index).encode()).hexdigest()
            state, end = _over(dice, number_of(index) + 1, commit), now - ages[index - live]
        ticket = _ticket(index, repo, _proof(base, commit), state, dice)
        entries, paid = _past(ticket, state[0], commit, end, dice)
        ticket.spend = Spend(sum(run["usd"] for run in paid), len(paid))
        row = {"key": ticket.key, "repo": repo, "number": ticket.number, "state": TICKET.dump_json(ticket).decode()}
        rows.append(row | tickets.summary(ticket) | {"started_at": entries[0]["at"], "updated_at": end, "unshown": 0})
        history += entries
        runs += paid
        if index < live:
            under_way.append(ticket)
            if state[0]:
                _write_log(home, ticket, state[0], entries[0]["at"])
    with database.transaction(write=True) as connection:
        for repo in repos:
            config = home.repository(repo) / "towline.toml"
            config.write_text(f'repo = "{repo}"\n', encoding="utf-8")
            repositories.register(connection, repo, config)
        for table, values in ((tables.ticket, rows), (tables.history, history), (tables.run, runs)):
            if values:
                connection.execute(insert(table), values)
    database.engine.dispose()
    return under_way
