import asyncio
from contextvars import Context
from unittest import mock

import pytest

from tests.engine.test_committing import queue
from towline.engine import loop
from towline.engine.lease import Lease, LeaseLost, lease_seconds
from towline.errors import BadSetup
from towline.forge.guard import may_write
from towline.store import hosts, outbox, posts
from towline.store.migrating import migrate

pytestmark = pytest.mark.anyio


@pytest.fixture
def database(postgres, connect):
    migrate(database := connect(postgres.new_database()))
    return database


@pytest.fixture
async def join(database):
    tasks = []

    async def join(host):
        lease = Lease(database, host, lambda work: tasks.append(asyncio.create_task(work, context=Context())))
        await lease.join()
        return lease

    yield join
    await asyncio.gather(*tasks)


def retire(database, host):
    with database.transaction(write=True) as connection:
        hosts.retire(connection, next(member for member in hosts.members(connection) if member.id == host))


async def test_a_name_has_one_holder_at_a_time(join):
    inside, most = set(), []

    async def hold(lease, name):
        async with lease.holding("look a#1"):
            inside.add(name)
            await may_write()
            most.append(len(inside))
            inside.remove(name)

    leases = [await join("one"), await join("two")]
    await asyncio.gather(*(hold(lease, (lease, turn)) for lease in leases for turn in range(3)))
    assert most == [1] * 6


async def test_a_host_given_up_for_dead_writes_nothing_and_its_holds_are_free(join, database):
    one, two = await join("one"), await join("two")
    async with one.holding("look a#1"):
        await may_write()
        retire(database, "one")
        with pytest.raises(LeaseLost):
            await may_write()
        with pytest.raises(LeaseLost):
            await database.write(posts.put, "a#1", "name", "late")
        with database.transaction(write=True) as connection:
            assert hosts.take(connection, "look a#1", "two", "token")
    async with two.holding("look a#1"):
        assert await database.read(posts.of_ticket, "a#1") == {}


@pytest.mark.parametrize(("is_retired", "claimed"), [(False, 1), (True, 0)])
async def test_a_host_given_up_for_dead_claims_no_work(join, database, monkeypatch, is_retired, claimed):
    monkeypatch.setattr(loop, "Durable", mock.Mock())
    monkeypatch.setattr(loop, "Performer", mock.Mock())
    engine = loop.Engine(None, database, "one", slots=1)
    engine.sites["a/x"] = None
    await join("one")
    if is_retired:
        retire(database, "one")
    await engine.transact(queue, 1)
    assert len(await database.read(outbox.dispatched, "one")) == claimed


async def test_work_from_an_earlier_term_stays_fenced_after_the_host_has_joined_again(join, database):
    async with (await join("one")).attending():
        with database.transaction(write=True) as connection:
            hosts.join(connection, "one", "", "a new term", 30)
        with pytest.raises(LeaseLost):
            await may_write()


async def test_work_is_cancelled_when_the_lease_is_not_renewed(join, monkeypatch):
    monkeypatch.setenv("TOWLINE_LEASE_SECONDS", "3")
    with pytest.raises(LeaseLost):
        async with (await join("one")).attending():
            await asyncio.Future()


@pytest.mark.parametrize("given", ["soon", "0", "nan", "1e9"])
def test_a_bad_length_of_lease_is_refused(monkeypatch, given):
    monkeypatch.setenv("TOWLINE_LEASE_SECONDS", given)
    with pytest.raises(BadSetup, match="from 3 to 3600"):
        lease_seconds()
