"""Plays seeded histories against `core`, and reports broken promises and what the histories reached."""

import argparse
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.simulation.history import History
from tests.simulation.oracle import Broken
from towline.core.events import Ended, Observed

CHUNK = 500


def play(seeds):
    began, reached, broken = time.process_time(), Counter(), []
    for seed in seeds:
        history = History(seed)
        try:
            reached.update(history.play())
        except Broken as error:
            broken.append((str(error), len(history.log), seed))
        reached["decisions"] += len(history.log)
    return reached, broken, time.process_time() - began


def news_in(seen, shown):
    pull = seen.pull and seen.pull.pull
    lines = [
        f"issue: open={seen.issue.open} {seen.issue.body} {[(x.name, x.by.login) for x in seen.issue.labels]}",
        *(f"{c.id} {c.author.login} on #{c.number}: {c.body!r}" for c in seen.comments if c.body[0] != "<"),
    ]
    if pull:
        lines += [f"{r.id} {r.author.login} {r.state} {r.commit[:7]} {r.body}" for r in seen.pull.reviews]
        checks = [(check.name, check.state) for check in seen.pull.checks]
        lines += [f"#{pull.number}: {pull.state} {pull.head[:7]} {pull.base} {pull.mergeability} {checks}"]
    news = [line for line in lines if line not in shown]
    shown[:] = lines
    return "".join(f"\n        {line}" for line in news)


def show(seed):
    history, shown = History(seed), []
    try:
        history.play()
        verdict = "Every promise was kept"
    except Broken as error:
        verdict = f"Broken: {error}"
    print(history.scene.subject, "by", history.scene.author.login)
    for now, event, decision in history.log:
        what = str(event.outcome if isinstance(event, Ended) else event)[:60]
        print(f"{now % 1e6:7.1f}", f"Observed{news_in(event, shown)}" if isinstance(event, Observed) else what, end="")
        if decision:
            ticket, effects = decision.ticket, [type(effect).__name__ for _, effect in decision.effects]
            print(f"  => {ticket.phase}, {ticket.status}: {decision.refusal or ticket.reason}", *effects, sep=" | ")
    print(verdict)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=int, nargs="?", default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--show", type=int, metavar="SEED", help="print one history, decision by decision")
    options = parser.parse_args()
    if options.show is not None:
        return show(options.show)

    seeds = range(options.first, options.first + options.histories)
    reached, broken, seconds = Counter(), defaultdict(list), 0
    with ProcessPoolExecutor(options.processes) as pool:
        for counts, faults, spent in pool.map(play, (seeds[at : at + CHUNK] for at in range(0, len(seeds), CHUNK))):
            reached += counts
            seconds += spent
            for promise, *where in faults:
                broken[promise].append(where)
    print(f"{len(seeds):,} histories, {reached.pop('decisions', 0):,} decisions, {seconds:.0f} s of CPU")
    for mark, count in sorted(reached.items()):
        print(f"{count / len(seeds):7.1%}  {mark}")
    print(f"{sum(map(len, broken.values()))} histories broke a promise")
    for promise, found in broken.items():
        print(f"{len(found):7}  {promise} (shortest: --show {min(found)[1]})")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
