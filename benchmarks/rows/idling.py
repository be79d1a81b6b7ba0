"""What it costs to wait."""

import time
from bisect import bisect_left
from dataclasses import replace

import tomlkit
from sqlalchemy import insert

from benchmarks.figures import DELAYS, ONLY_WAITING, Figure, at_most, count, megabytes, percent
from benchmarks.poller import INTERVAL, PlainPoller
from benchmarks.stage import Stage, until
from towline.engine.polling import RECHECK
from towline.store import tables, tickets
from towline.store.codec import TICKET

SHORT_WINDOW = 20
SETTLING = 90
"""Within the polling allowance, it takes this long to read what our own last writes to 20 tickets changed."""
REPOSITORIES, WAITING = 200, 500
SECONDARY_LIMIT = 900
"""GitHub's points a minute for REST calls. A read takes one, even if it is answered with 304."""


def _watch(stage, window):
    stage.forget_traffic()
    time.sleep(window)
    return stage.counts()


def one_large_repository(folder):
    with Stage(folder) as stage:
        stage.play_people(approve=False).seed_issues(10_000)
        PlainPoller(stage).round()
        plain = f"poller: {stage.counts('poller')['quota'] * 3600 // INTERVAL:,}"
        stage.start()
        for number in [stage.run() for _ in range(20)]:
            stage.wait_for(number, "review_requested")
        yield ONLY_WAITING
        time.sleep(SETTLING)
        # The longer window holds a whole round of the periodic re-check.
        for delay, window in zip(DELAYS, (RECHECK + SHORT_WINDOW, SHORT_WINDOW), strict=True):
            stage.slow_down(delay)
            spent = _watch(stage, window)
            measure = f"Quota per idle hour, 10,000 issues, 20 waiting ({spent['requests']:,} polls in {window:.0f} s)"
            yield at_most(measure, spent["quota"] * 3600 / window, 20, count, baseline=plain, delay=delay)


def _copy_everywhere(stage, model):
    """Gives each repository the same commits and some tickets like `model`, which saves running 500 of them."""
    api, rows, configs = stage.api, [], []
    base, work = api.fetch("main"), api.fetch(model.work.branch)
    for index in range(REPOSITORIES):
        repo, numbers = f"acme/r{index}", range(1, 2 * len(range(index, WAITING, REPOSITORIES)), 2)
        api("POST /orgs/acme/repos", {"name": f"r{index}"})
        api.git("push", api.remote(repo=repo), f"{base}:refs/heads/main")
        api.git("push", api.remote(repo=repo), *(f"{work}:refs/heads/towline/issue-{number}" for number in numbers))
        api(f"POST /repos/{repo}/statuses/{work}", {"state": "success", "context": "ci"})
        for number in numbers:
            branch = f"towline/issue-{number}"
            api(f"POST /repos/{repo}/issues", {"title": model.brief.title, "body": model.brief.body})
            pull = api(f"POST /repos/{repo}/pulls", {"title": "Add a part", "head": branch, "base": "main"}, "bot")
            publication = replace(model.publication, pull=pull["number"])
            ticket = replace(
                model, repo=repo, number=number, work=replace(model.work, branch=branch), publication=publication
            )
            state = {"key": ticket.key, "repo": repo, "number": number, "state": TICKET.dump_json(ticket).decode()}
            yesterday = dict.fromkeys(("started_at", "updated_at"), time.time() - 86400)
            rows.append(state | tickets.summary(ticket) | yesterday | {"unshown": 0})
        (stage.dir / f"r{index}.toml").write_text(tomlkit.dumps(stage.config | {"repo": repo}))
        configs += ["--config", f"r{index}.toml"]
    with stage.database.transaction(write=True) as connection:
        connection.execute(insert(tables.ticket), rows)
    return configs


def _busiest_minute(traffic):
    times = sorted(row["at"] for row in traffic)
    return max(bisect_left(times, at + 60) - index for index, at in enumerate(times))


def many_repositories(folder):
    with Stage(folder) as stage:
        stage.play_people(approve=False).start().wait_for(number := stage.run(), "review_requested")
        stage.stop()
        with stage.database.transaction() as connection:
            model = tickets.get(connection, f"acme/widgets#{number}")
        configs = _copy_everywhere(stage, model)
        # Whatever moved in the minute before a start is news, and is read at once.
        stage.api("POST /_stand-in/clock", {"seconds": 120})
        stage.forget_traffic()
        began = time.monotonic()
        stage.start(*configs)
        size = "200 repositories, 500 waiting"
        yield Figure(f"{size}: start until ready", f"{time.monotonic() - began:.1f} s")
        for delay in DELAYS:
            stage.slow_down(delay)
            time.sleep(3)
            used = stage.cpu()
            time.sleep(window := 25)
            yield at_most(f"{size}: share of a core", (stage.cpu() - used) / window, 0.03, percent, delay=delay)
        busiest = _busiest_minute(stage.traffic())
        yield at_most(f"{size}: requests in the busiest minute", busiest, SECONDARY_LIMIT, count)

        # Within its allowance Towline takes many minutes to read and cache every ticket. `--poll` lifts that.
        stage.stop()
        stage.slow_down(0)
        stage.forget_traffic()
        stage.start(*configs, "--poll", "20")

        def has_read_all():
            time.sleep(2)
            return (
                len({row["path"] for row in stage.traffic() if row["path"].endswith("/pulls/2/comments")})
                == REPOSITORIES
            )

        until("every ticket to be read", has_read_all)
        time.sleep(5)
        yield at_most(f"{size}: memory", stage.memory(), 150, megabytes)
