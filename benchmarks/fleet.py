"""Three hosts on one PostgreSQL: with one killed and one frozen, and against a single host."""

import argparse
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.postgres import Postgres
from tests.stories import audit
from tests.stories.hosts import Host
from tests.stories.puppet import act
from tests.stories.world import World


@contextmanager
def fleet(postgres, hosts, slots, tickets, agent_seconds):
    def dev(run):
        time.sleep(agent_seconds)
        return act("Added the note.", {f"notes/{run.number}.txt": "first\n"}, decision="done")

    with tempfile.TemporaryDirectory() as folder, World(Path(folder)) as world:
        world.env["TOWLINE_DATABASE_URL"] = postgres.new_database()
        started = [Host(world, f"host-{index}", slots, poll=3) for index in range(hosts)]
        yield world, started, [world.run(dev=dev) for _ in range(tickets)]


def upsets(postgres, options):
    with fleet(postgres, 3, options.slots, options.tickets, 3) as (world, (doomed, frozen, _), numbers):
        maintainer = audit.Maintainer(world)

        def finish(share):
            audit.wait_for_all(world, numbers[: int(len(numbers) * share)], audit.is_finished, maintainer.approve)

        def held_by(host):
            return [n for n, ticket in audit.tickets(world).items() if ticket["host"] == host.id and ticket["live"]]

        finish(0.15)
        # Both at once, or the queue would have run dry by the time of the second.
        doomed.kill()
        with frozen.frozen():
            began, held = time.monotonic(), {"killed": held_by(doomed), "frozen": held_by(frozen)}
            gone = (doomed.id, frozen.id)
            for fate, had in held.items():
                audit.wait_for_all(world, had, lambda ticket: ticket["host"] not in gone, maintainer.approve)
                print(f"the {fate} host's {len(had)} tickets went on elsewhere after {time.monotonic() - began:.0f} s")
        try:
            maintainer.see_through(numbers)
        finally:
            is_sound = audit.report(world, numbers)
        return is_sound


def race(postgres, options, hosts):
    with fleet(postgres, hosts, options.race_slots, options.race_tickets, options.agent_seconds) as (world, _, numbers):
        began = time.monotonic()
        audit.Maintainer(world).see_through(numbers)
        print(f"{hosts} host(s): {len(numbers)} tickets merged in {(seconds := time.monotonic() - began):.0f} s")
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["upsets", "race"])
    parser.add_argument("--tickets", type=int, default=60)
    parser.add_argument("--slots", type=int, default=2)
    parser.add_argument("--race-tickets", type=int, default=12)
    parser.add_argument("--race-slots", type=int, default=1)
    parser.add_argument("--agent-seconds", type=float, default=20, help="how long the agent waits in the race")
    options = parser.parse_args()
    with Postgres() as postgres:
        is_sound = options.only == "race" or upsets(postgres, options)
        if options.only != "upsets":
            print(f"three hosts are {race(postgres, options, 1) / race(postgres, options, 3):.2f} times as fast")
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
