"""What the real OpenCode may spend, as the gateway counts it. Each answered call costs $0.0045."""

import threading
import time

import pytest
from sqlalchemy import select, update

from tests.stories.scripts import final
from tests.stories.titled import by_title
from tests.stories.world import until
from towline.core.budget import day_of
from towline.rehearsal.model import Call, Failure, Shell
from towline.store.tables import run

CALL = 0.0045
PLENTY = {"ticket_usd": 10, "ticket_runs": 20, "day_usd": 100, "day_runs": 200}
FOR_EVER = [Call("glob", {"pattern": "*.txt"})]
WORKS = {
    "dev": [Shell("echo hello > greeting.txt"), final("Done.", decision="done")],
    "review": [final("Right.", decision="approve")],
}


@pytest.fixture(scope="module")
def world(shared_world):
    scripts = {}
    world = shared_world(model=by_title(scripts))
    world.scripts = scripts
    yield world.start("--slots", "1")
    assert world.model.errors == []


def settle_on(world, budget=(), **changes):
    reloads = world.log().count("settings reloaded")
    world.configure({"budget": PLENTY | dict(budget), "triage": {"auto": False}, "signature": f"T{reloads}"} | changes)
    until("the new settings", lambda: world.log().count("settings reloaded") > reloads)


def calls(world, title):
    return sum(f"<data>\n{title}\n" in "\n".join(each.texts("user")) for each in world.model.requests)


def spent(world, number):
    return sum(row["usd"] for row in world.rows(select(run).where(run.c.key == f"acme/widgets#{number}")))


def test_strangers_share_a_tenth_of_the_day_and_maintainers_go_on_to_its_end(world):
    with world.database.engine.begin() as connection:  # What other stories spent becomes yesterday's.
        connection.execute(update(run).values(day=run.c.day - 1))
    settle_on(world, {"day_usd": 15 * CALL}, triage={"auto": True})
    world.scripts |= {title: {"triage": FOR_EVER, "dev": FOR_EVER} for title in ("First", "Second", "Ours")}
    for title in ("First", "Second"):
        world.reaches(number := world.issue(title=title, user="guest"), "budget for strangers' issues is spent")
        assert world.said(number) == []
    assert (calls(world, "First"), calls(world, "Second")) == (2, 0)

    settle_on(world, {"day_usd": 4.5 * CALL})
    world.reaches(world.run(title="Ours"), "Today's budget of $0.02 is spent", status="blocked")
    assert calls(world, "Ours") == 3


def test_a_tickets_dollars_stop_a_run_through_a_crash_and_stay_spent_until_a_maintainer_grants_more(world):
    settle_on(world, {"ticket_usd": 2.5 * CALL})
    once = Shell("test -e waiting || { touch waiting; sleep 600; }")
    world.scripts["Runaway"] = {"dev": [*FOR_EVER, once, *FOR_EVER]}
    number = world.run(title="Runaway")
    until("the second call's command", lambda: list(world.dir.glob(f"state/**/{number}/workspace-0/tree/waiting")))
    until("both calls to be counted", lambda: round(spent(world, number) / CALL) == 2)
    world.crash()
    world.start("--slots", "1")
    ticket = world.reaches(number, "The ticket's budget of $0.01 is spent", status="blocked")
    assert (calls(world, "Runaway"), round(ticket["cost_usd"] / CALL)) == (3, 3)

    world.says(number, "budget")
    world.crash()
    world.comment(number, "/run", user="guest")
    world.start("--slots", "1").settle()
    assert (calls(world, "Runaway"), len(world.said(number))) == (3, 1)

    world.comment(number, "/run")
    world.reaches(number, "The ticket's budget", status="blocked", agent_runs=ticket["agent_runs"] + 1)
    assert calls(world, "Runaway") == 6


def test_runs_are_counted_by_ticket_and_by_day(world):
    settle_on(
        world,
        {
            "ticket_runs": 1,
            "day_runs": len(world.rows(select(run).where(run.c.counts, run.c.day == day_of(time.time())))) + 1,
        },
    )
    world.scripts |= {"Once": WORKS, "Never": WORKS}
    world.reaches(world.run(title="Once"), "budget of 1 agent runs is spent", phase="review", status="blocked")
    world.reaches(number := world.run(title="Never"), "Today's budget of", status="blocked", agent_runs=0)
    assert calls(world, "Never") == 0
    world.comment(number, "/run")
    world.reaches(number, phase="review", status="blocked", agent_runs=1)


def test_a_quota_and_an_outage_use_no_attempt_and_no_run(world):
    settle_on(world, {"ticket_runs": 2})
    quota = Failure(429, "You exceeded your current quota", "insufficient_quota")
    troubles = iter([quota, Failure(503, headers={"retry-after": "6"})])
    world.scripts["Patient"] = WORKS | {"dev": [lambda: next(troubles, WORKS["dev"][0]), WORKS["dev"][1]]}
    number = world.run(title="Patient")
    world.ready(number, agent_runs=2)
    history = "".join(line for line in world.log().splitlines() if f'#{number}"' in line)
    assert "Waiting to try again: The quota at" in history and "provider is unavailable" in history
    assert "Attempt" not in history


def test_a_silent_agent_is_named_and_gives_up_the_only_slot(world):
    settle_on(world, agent={"silence_seconds": 4})
    answered = threading.Event()
    world.callback(answered.set)
    world.scripts["Silent"] = {"dev": [Call("read", {"path": "/etc/hosts"}), lambda: answered.wait(120) and "Late."]}
    world.scripts["Next"] = WORKS
    silent = world.run(title="Silent")
    until("the read outside the workspace to be answered", lambda: calls(world, "Silent") >= 2)
    following = world.run(title="Next")
    until("the cause to be named", lambda: "silent for 4 s (agent.silence_seconds)" in world.log())
    world.comment(silent, "/oc stop")
    until("the next ticket's agent", lambda: calls(world, "Next"))
    world.comment(following, "/oc stop")
