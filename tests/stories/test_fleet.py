"""Several daemons on one PostgreSQL."""

import asyncio
import json

import pytest
from sqlalchemy import select

from tests.postgres import Postgres
from tests.stories import audit
from tests.stories.hosts import Host
from tests.stories.puppet import Held, act
from tests.stories.world import until
from towline.client import Client
from towline.engine.lease import RENEWALS
from towline.home import Home
from towline.store import tables

LEASE = 9
NEVER = 3600


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


def share(world, postgres):
    world.env |= {"TOWLINE_DATABASE_URL": postgres.new_database(), "TOWLINE_LEASE_SECONDS": str(LEASE)}
    return world


def held_on(host, role="dev", then=None):
    """Every other host's slots are full."""
    number = host.world.run(**{role: [held := Held(then), None]})
    held.wait()
    assert host.world.ticket(number)["host"] == host.id
    return number, held


def poller(world):
    return world.rows(select(tables.repository.c.host))[0]["host"]


async def order_and_hear(number, order, orderer, listener, status):
    async with Client(Home(orderer.home)) as ordering, Client(Home(listener.home)) as listening, asyncio.timeout(60):
        async for name, data in listening.events():
            if name == "hello":
                await ordering.order(f"acme/widgets#{number}", order)
            elif name == "ticket" and (data["key"], data["status"]) == (f"acme/widgets#{number}", status):
                return


@pytest.mark.timeout(400)
def test_three_hosts_finish_everything_once_though_one_is_killed_and_one_frozen(new_world, postgres):
    world = share(new_world(), postgres)
    doomed = Host(world, "doomed", slots=2)
    published, _ = held_on(doomed, "review")
    unpublished, _ = held_on(doomed)
    pushed = world.ticket(published)["head"]
    frozen = Host(world, "frozen", slots=3)
    finishing, late = held_on(frozen, then=act(files={"late.txt": "from the frozen host\n"}))
    working, _ = held_on(frozen)
    stopped, _ = held_on(frozen)
    steady = Host(world, "steady", slots=2)

    asyncio.run(order_and_hear(stopped, "cancelround", orderer=steady, listener=doomed, status="watching"))
    reports = {row["id"]: json.loads(row["report"]) for row in world.rows(select(tables.host))}
    assert [host for host, report in reports.items() if report["repositories"]["acme/widgets"]["scanned_at"]] == [
        doomed.id
    ]

    maintainer = audit.Maintainer(world)
    doomed.kill()
    with frozen.frozen():
        late.release()
        numbers = [published, unpublished, finishing, working, world.run()]
        audit.wait_for_all(world, numbers, audit.is_ready)
        assert poller(world) == steady.id and doomed.term is None and frozen.term is None
        assert frozen.has_agents()
    until("the thawed host to stop its agents and join again", lambda: not frozen.has_agents() and frozen.term)
    ended = maintainer.see_through(numbers)

    assert {(ended[number]["ending"], ended[number]["host"]) for number in numbers} == {("merged", steady.id)}
    assert ended[published]["head"] == pushed and world.agent.roles(published) == ["dev", "review", "review"]
    assert "late.txt" not in world.api.git("ls-tree", world.api.fetch("main"))
    assert audit.doubled(world) == [] and audit.charged_attempts(world) == []


def test_a_home_moves_into_a_fleet_which_then_outlasts_its_database(new_world, postgres):
    world = new_world(webhook=True)
    hook_port = world.port
    first = Host(world, "state", slots=1, poll=NEVER, port=hook_port)
    number = world.run(dev=[before := Held(), after := Held(), None])
    before.wait()
    assert "Another Towline is running" in world.cli("move-home", code=1, TOWLINE_DATABASE_URL=postgres.url("postgres"))
    assert world.stop() == 0
    share(world, postgres)
    assert "Moved" in world.cli("move-home")
    assert "has been moved to PostgreSQL" in world.cli("run", code=2, TOWLINE_DATABASE_URL="")

    # From here on, webhooks come to a host that neither polls nor has the ticket.
    first.port = None
    first.start()
    after.wait()
    second = Host(world, "second", slots=1, poll=NEVER, port=hook_port)
    terms = first.term, second.term
    postgres.stop()
    until("the agent to be stopped", lambda: not first.has_agents())
    until("more than a lease to pass", lambda: world.log().count("cannot renew the lease") > 2 * (RENEWALS + 1))
    postgres.start()
    ticket = audit.Maintainer(world).see_through([number])[number]

    assert (ticket["ending"], ticket["host"], ticket["agent_runs"]) == ("merged", first.id, 2)
    assert (first.term, second.term) == terms and poller(world) == first.id and not second.log(number).exists()
    assert audit.doubled(world) == [] and audit.charged_attempts(world) == []
