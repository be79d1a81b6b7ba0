"""Finishing a stalled session by hand, with the real OpenCode on a scripted model."""

import asyncio
import os
from unittest.mock import patch

from tests.stories.scripts import playing, writing
from towline.agents.opencode.api import connect
from towline.home import Home
from towline.operations import detail
from towline.operations.attaching import visiting
from towline.rehearsal.model import Shell

STUCK = 'I cannot tell.\n\n```json\n{"decision": "blocked"}\n```'
BY_HAND = "Write hej."


def test_a_session_finished_with_the_daemon_down_is_published_before_the_queued_feedback(new_world):
    usual = playing(lambda _: [STUCK], lambda _: writing("hejsan"))

    def script(said):
        if said.role == "dev" and BY_HAND in said.texts("user")[-1]:
            return "Wrote it." if said.results else Shell("echo hej > greeting.txt")
        return usual(said)

    world = new_world(model=script)
    number = world.start().run()
    world.reaches(number, status="blocked")
    world.comment(number, "Friendlier would be better.")
    world.settle()
    world.stop()

    def ticket(view):
        with world.database.transaction() as connection:
            return view(connection, str(number))

    async def finish():
        async with visiting(Home.find(), ticket(detail.stored)) as visit:
            assert visit.will_rejoin
            async with connect(visit.door.url, visit.door.password) as api:
                await api.call("POST", f"session/{visit.door.session}/prompt", {"text": BY_HAND})
                await api.call("POST", f"experimental/session/{visit.door.session}/wait")

    assert ticket(detail.one_ticket)["queued_feedback"] == 1
    with patch.dict(os.environ, world.env, clear=True):
        asyncio.run(finish())
    world.start()
    pull = world.ready(number, round=2)
    assert world.file(pull["head"]["ref"], "greeting.txt") == "hejsan"
    found = ticket(detail.one_ticket)
    events = [entry["event"] for entry in found["history"]]
    assert events.index("FinishedByHand") < events.index("Publication") < events.index("PlanReport")
    assert sum(each.role == "dev" for each in world.model.requests) == 3
    assert next(run["usd"] for run in found["runs"] if run["role"] == "by hand") > 0
    assert found["cost_usd"] == round(sum(run["usd"] for run in found["runs"]), 6)
