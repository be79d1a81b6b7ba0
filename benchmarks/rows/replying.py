"""From a comment to the first thing that its author sees, which is a reaction."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, median, quantiles

from benchmarks.figures import DELAYS, ONLY_WAITING, at_most, seconds
from benchmarks.poller import INTERVAL, PlainPoller
from benchmarks.stage import Stage

REQUEST = "@bot is there anything to do here?"
"""The plan finds nothing to do, so the repository is quiet again before the next comment."""
POLLED_COMMENTS = 13
"""Spread over a minute, they fall evenly on every part of a 5 s interval too."""


def _waits(stage, user, comments):
    """`comments` gives the id of the comment on each issue."""
    posted = {row["path"]: row["at"] for row in stage.traffic("maint", "write")}
    answered = {row["path"]: row["at"] for row in stage.traffic(user, "write")}
    issues = "/repos/acme/widgets/issues"
    return [
        answered[f"{issues}/comments/{comment}/reactions"] - posted[f"{issues}/{number}/comments"]
        for number, comment in comments.items()
    ]


def _polled(stage, delay, numbers):
    stage.slow_down(delay)
    comments, began = {}, time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        plain = pool.submit(PlainPoller(stage).run, len(numbers))
        for index, number in enumerate(numbers):
            time.sleep(max(0, began + (index + 0.5) * INTERVAL / len(numbers) - time.monotonic()))
            comments[number] = stage.comment(number, REQUEST)
        plain.result()
    stage.wait_until_over(numbers[-1])
    ours, theirs = (mean(_waits(stage, user, comments)) for user in (stage.account, "poller"))
    return at_most("Comment to first reply, polling, mean", ours, 3, baseline=f"poller: {seconds(theirs)}", delay=delay)


def by_polling(folder):
    with Stage(folder / "near") as near, Stage(folder / "far") as far, ThreadPoolExecutor() as pool:
        numbers = [stage.seed_issues(POLLED_COMMENTS) for stage in (near, far)]
        stages = near.start(), far.start()
        yield ONLY_WAITING
        yield from pool.map(_polled, stages, DELAYS, numbers)


def by_webhook(folder):
    with Stage(folder, webhook=True) as stage:
        issues = [stage.seed_issues(10 if delay else 100) for delay in DELAYS]
        stage.start()
        for delay, numbers in zip(DELAYS, issues, strict=True):
            stage.slow_down(delay)
            comments = {}
            for number in numbers:
                comments[number] = stage.comment(number, REQUEST)
                stage.wait_until_over(number)
            waits, measure = _waits(stage, stage.account, comments), "Comment to first reply, webhooks"
            yield at_most(f"{measure}, median", median(waits), None if delay else 0.15, delay=delay)
            if not delay:
                yield at_most(f"{measure}, p99", quantiles(waits, n=100, method="inclusive")[-1], 0.5, delay=delay)
