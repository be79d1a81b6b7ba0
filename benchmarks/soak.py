"""Many tickets through the real daemon, while forge calls fail and it is killed every few seconds."""

import argparse
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.postgres import Postgres
from tests.stories import audit
from tests.stories.world import World

FAULTS = ("fail", "act_then_fail", "drop_request", "drop_reply")
SAMPLES = 10


def resident_mb(daemon):
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def start(world, slots):
    """A daemon that cannot reach the forge at its start exits, and its service manager starts it again."""
    for _ in range(10):
        try:
            return world.start("--slots", str(slots), poll=2)
        except AssertionError:
            if world.daemon.poll() != 1:
                raise
    raise SystemExit(world.log()[-3000:])


def soak(world, options):
    dice, maintainer = random.Random(options.seed), audit.Maintainer(world)
    start(world, options.slots)
    for seed, kind in enumerate(FAULTS):
        for git in (False, True):
            world.api.fault(kind, user="bot", git=git, times=-1, rate=options.failing / len(FAULTS), seed=seed)
    numbers, memory, kills = [], [], 0
    began = moved_at = started_at = time.monotonic()
    lifetime, last = options.kill_every, None
    while time.monotonic() - moved_at < options.patience:
        tickets = audit.tickets(world)
        done = sum(audit.is_finished(tickets.get(number, {})) for number in numbers)
        if done == options.tickets:
            break
        if (state := [(ticket["phase"], ticket["agent_runs"]) for ticket in tickets.values()]) != last:
            last, moved_at = state, time.monotonic()
        while len(numbers) < min(options.tickets, done + options.at_once):
            numbers.append(world.run())
        maintainer.approve(tickets)
        memory.append((time.monotonic() - began, done, resident_mb(world.daemon)))
        if options.kill_every and time.monotonic() - started_at > lifetime:
            world.crash()
            start(world, options.slots)
            kills, started_at = kills + 1, time.monotonic()
            lifetime = options.kill_every * dice.uniform(0.5, 1.5)
        time.sleep(0.5)
    world.api("DELETE /_stand-in/faults")
    print(f"{len(numbers)} tickets, {kills} kills, {time.monotonic() - began:.0f} s")
    print("seconds  finished  most resident MB")
    size = -(-len(memory) // SAMPLES)
    for part in (memory[at : at + size] for at in range(0, len(memory), size)):
        print(f"{part[-1][0]:7.0f}  {part[-1][1]:8}  {max(mb for *_, mb in part):16}")
    return numbers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickets", type=int, default=300)
    parser.add_argument("--at-once", type=int, default=30, help="how many are unfinished at a time")
    parser.add_argument("--slots", type=int, default=4)
    parser.add_argument("--failing", type=float, default=0.05, help="the share of forge calls that fail")
    parser.add_argument("--kill-every", type=float, default=5, help="seconds; 0 shows one process's memory")
    parser.add_argument("--patience", type=float, default=180, help="seconds without progress that count as stuck")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, World(Path(folder)) as world:
        if options.postgres:
            world.env["TOWLINE_DATABASE_URL"] = world.enter_context(Postgres()).new_database()
        numbers = soak(world, options)
        is_sound = audit.report(world, numbers)
        print("agent runs:", dict(Counter(run.role for run in world.agent.runs)))
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
