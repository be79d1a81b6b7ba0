"""Stops, damage and a forge that says no. The stories share one home, and each leaves its daemon running."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select, update

from tests.stories import audit
from tests.stories.audit import struck
from tests.stories.puppet import Held, act
from towline.store import tables


def test_a_second_daemon_is_refused(world):
    assert "Another Towline is running" in world.cli("run", code=1)
    assert world.daemon.poll() is None


def test_a_damaged_ticket_says_so_frees_its_slot_and_goes_on_once_mended(world):
    number, table = world.run(dev=(held := Held())), tables.ticket
    held.wait()
    (state,) = world.rows(select(table.c.state).where(table.c.number == number))

    def store(values):
        with world.database.transaction(write=True) as connection:
            connection.execute(update(table).where(table.c.number == number).values(values))

    store({"state": '{"repo": 5}'})
    held.release()
    world.reaches(number, "is damaged", status="blocked", needs_person=True)
    assert not world.rows(select(tables.effect).where(tables.effect.c.needs_slot, tables.effect.c.host.is_not(None)))
    world.ready(world.run())
    store(state)
    world.ready(number)
    assert world.agent.roles(number) == ["dev", "review"]


def test_a_stray_404_does_not_end_a_ticket(world):
    number = world.issue()
    # The review's first read of the new pull request, and then a look's.
    path = rf"/pulls/{number + 1}/comments$"
    stray = world.api.fault("fail", user="bot", method="GET", path=path, status=404, times=2)
    world.comment(number, "/run")
    world.ready(number)
    struck(world, stray)


def test_a_rate_limit_is_obeyed_while_agents_and_views_go_on(world):
    number = world.run(dev=(held := Held()))
    held.wait()
    world.settle()
    limit = world.api.fault("secondary_limit", user="bot", status=429, seconds=4)
    struck(world, limit)
    held.release()
    assert f"#{number}" in world.cli("status")
    world.ready(number)
    calls = [row for row in world.api("GET /_stand-in/log?user=bot&bodies=false") if row["kind"] != "git"]
    limited = next(row["at"] for row in calls if row["status"] == 429)
    # The requests that were already on their way are given the first two seconds.
    assert not [row for row in calls if limited + 2 < row["at"] < limited + 3.5]
    assert world.agent.roles(number) == ["dev", "review"] and audit.charged_attempts(world) == []


def test_sigterm_cuts_everything_short_and_the_next_start_finishes_it(world):
    working = world.run(dev=[held := Held(), None])
    asking = world.issue(dev=[act(decision="ask", questions=["Which colour?"]), None])
    stopping, lagging = world.issue(), world.issue()
    faults = [
        world.api.fault("hold_reply", method="POST", path="/comments$", body="Which colour"),
        world.api.fault("hold_reply", method="POST", path="/pulls$", body=rf"issue-{stopping}\b"),
    ]
    world.comment(asking, "/run"), world.comment(stopping, "/run")
    held.wait()
    for fault in faults:
        struck(world, fault)
    world.comment(stopping, "/oc stop")
    world.reaches(stopping, status="cancelling")
    assert world.stop() == 0 and "Traceback" not in world.log()

    world.api("DELETE /_stand-in/faults")
    world.comment(asking, "Green."), world.comment(lagging, "/run")
    world.api("PATCH /_stand-in~", {"head_lag": 2})
    (world.dir / "other.toml").write_text(f'repo = "acme/missing"\n[forge]\napi_url = "{world.url}"\n')
    world.start("--config", "other.toml")
    ended = audit.wait_for_all(world, [working, asking, lagging], audit.is_ready)
    assert [ended[number]["agent_runs"] for number in (working, asking, lagging)] == [2, 3, 2]
    assert "Green." in world.agent.prompts(asking, "dev")[1] and ended[asking]["round"] == 1
    assert world.reaches(stopping, status="watching")["pr"] == world.pulls(stopping)[0]["number"]
    assert world.agent.roles(stopping) == ["dev"]
    assert audit.doubled(world) == [] and audit.charged_attempts(world) == []
    assert "start failed" in world.log() and "acme/missing" in world.log()


@pytest.mark.parametrize("complaint", ["is damaged", "newer Towline"])
def test_a_store_that_cannot_be_used_is_refused_and_left_as_it_is(world, tmp_path, complaint):
    file = tmp_path / "towline.db"
    with closing(sqlite3.connect(world.database.file)) as source, closing(sqlite3.connect(file)) as copy:
        source.backup(copy)
        if complaint == "newer Towline":
            copy.execute("UPDATE alembic_version SET version_num = '9999'")
            copy.commit()
    if complaint == "is damaged":
        content = file.read_bytes()
        file.write_bytes(content[:-16384] + b"\xff" * 16384)
    before = file.read_bytes()
    said = world.cli("run", code=1, TOWLINE_HOME=str(tmp_path))
    assert complaint in said and len(said.splitlines()) == 1 and file.read_bytes() == before
