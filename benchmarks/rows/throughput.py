"""Many agents at once. Every run of an agent takes 5 s."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import mean

from sqlalchemy import func, select

from benchmarks.figures import DELAYS, Figure, percent, seconds, timed
from benchmarks.stage import Stage, agent, until
from towline.store import tables

AGENT_SECONDS, SLOTS, QUEUED, WINDOW = 5, 32, 500, 20
UNATTENDED = {"merge": {"auto_kinds": ["chore"]}}


def children(stage, count):
    numbers = stage.seed_issues(count)
    for number in numbers:
        stage.label(number, "kind/chore")
    return numbers


def checklist(numbers):
    return "\n".join(f"- [ ] #{number}" for number in numbers)


def batch(folder):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:

        def prepared(slots, delay):
            stage = stack.enter_context(
                Stage(folder / f"{slots}-{delay}", agent(AGENT_SECONDS) | UNATTENDED, webhook=True)
            )
            body = checklist(children(stage, 8))
            stage.play_people(approve=False).start("--slots", str(slots)).slow_down(delay)
            return lambda: timed(lambda: stage.wait_until_over(stage.run("/orchestrate", body=body)))

        narrow, wide = ([prepared(slots, delay) for delay in DELAYS] for slots in (1, 4))
        slow = [pool.submit(run) for run in narrow]
        for delay, four, one in zip(DELAYS, [run() for run in wide], [each.result() for each in slow], strict=True):
            shown, baseline = f"{seconds(four)} ({one / four:.2f}x sooner)", f"1 slot: {seconds(one)}"
            yield Figure("A batch of 8 children on 4 slots", shown, "≥ 3x", one / four >= 3, baseline, delay)


def _count(stage, table, *conditions):
    return stage.rows(select(func.count().label("rows")).select_from(table).where(*conditions))[0]["rows"]


def many_agents(folder):
    with Stage(folder, agent(AGENT_SECONDS), webhook=True) as stage:
        numbers = stage.seed_issues(QUEUED)
        stage.play_people(approve=False).start("--slots", str(SLOTS))
        for number in numbers:
            stage.comment(number, "/run")
        until("every ticket to be queued", lambda: _count(stage, tables.ticket, tables.ticket.c.live) == QUEUED)
        for delay in DELAYS:
            stage.slow_down(delay)
            began, busy = time.time(), []
            while time.time() - began < WINDOW:
                steps = tables.ticket.c.status == "running", tables.ticket.c.key == tables.effect.c.key
                busy.append(_count(stage, tables.effect, tables.effect.c.needs_slot, *steps) / SLOTS)
                time.sleep(0.2)
            starts = [run["at"] - began for run in stage.rows(select(tables.run.c.at))]
            in_agents = sum(max(0, min(at + AGENT_SECONDS, WINDOW) - max(at, 0)) for at in starts) / SLOTS / WINDOW
            size = "32 slots, 500 queued"
            yield Figure(f"{size}: slots running a step", percent(mean(busy)), "≥ 90%", mean(busy) >= 0.9, delay=delay)
            yield Figure(f"{size}: slots inside an agent", percent(in_agents), delay=delay)
