"""With no poll to fall back on, and on a maintainer's own account, where their acts look like Towline's echoes."""

import pytest
from sqlalchemy import select

from tests.stories.puppet import Held
from tests.stories.world import until
from towline.store import tables


@pytest.fixture(scope="module")
def world(shared_world):
    return shared_world(account="maint", webhook=True).start(poll=3600)


def test_ci_that_ends_during_the_review_or_after_the_approval_is_seen(world):
    early, late = world.run(review=(held := Held())), world.run()
    held.wait()
    world.ci(world.pull(early))
    held.release()
    for number in (early, late):
        world.review(world.ready(number), user="second")
    world.reaches(early, ending="merged")
    world.reaches(late, "`ci`", status="waiting")
    world.ci(world.pull(late))
    world.reaches(late, ending="merged")


def test_a_check_that_first_appears_during_the_review_is_awaited_from_then_on(world):
    number = world.run(review=(held := Held()))
    held.wait()
    world.ci(world.pull(number), "pending", name="fuzzing")
    state = select(tables.ticket.c.state).where(tables.ticket.c.number == number)
    until("the check to be remembered", lambda: "fuzzing" in world.rows(state)[0]["state"])
    held.release()


def test_a_label_and_a_closing_by_the_same_account_are_seen(world):
    labelled, closed = world.run(dev=(held := Held())), world.run()
    held.wait()
    pull = world.ready(closed)
    world.label(labelled, "agent/skip")
    world.api(f"PATCH ~/pulls/{pull['number']}", {"state": "closed"})
    world.reaches(labelled, "`agent/skip` label", status="blocked")
    world.reaches(closed, ending="rejected")
    held.release()


def test_a_base_that_is_gone_is_named(world):
    world.configure({"work": {"base": "trunk"}})
    until("the settings to be taken up", lambda: "settings reloaded" in world.log())
    world.reaches(world.run(), "There is no branch `trunk`", status="blocked")
