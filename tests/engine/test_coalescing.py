import asyncio
from types import SimpleNamespace

import pytest

from towline.engine.coalescing import Coalescer
from towline.errors import Refusal

pytestmark = pytest.mark.anyio
SITE = SimpleNamespace(key=lambda number: f"a/x#{number}")


async def test_any_number_of_requests_during_a_run_make_one_more():
    runs, began, go_on = [], asyncio.Event(), asyncio.Event()

    async def job(site, number):
        runs.append(number)
        began.set()
        await go_on.wait()

    looks = Coalescer(job, asyncio.create_task)
    looks.want(SITE, 1)
    await began.wait()
    for _ in range(5):
        looks.want(SITE, 1)
    go_on.set()
    await looks.now(SITE, 1)
    assert runs == [1, 1] and looks.is_idle()


async def test_a_failing_ticket_holds_up_no_other_and_a_new_request_tries_it_at_once():
    broken = {1}

    async def job(site, number):
        if number in broken:
            raise Refusal("Not now")

    looks = Coalescer(job, asyncio.create_task, at_once=1)
    with pytest.raises(Refusal):
        await looks.now(SITE, 1)
    await looks.now(SITE, 2)
    assert looks.errors == {"a/x#1": "Not now"} and looks.is_idle()
    broken.clear()
    await looks.now(SITE, 1)
    assert looks.errors == {}


async def test_waiting_for_a_run_to_begin_asks_for_none_and_one_that_began_earlier_does_not_count():
    runs, go_on = [], asyncio.Event()

    async def job(site, number):
        runs.append(number)
        await go_on.wait()

    looks = Coalescer(job, asyncio.create_task)
    waiting = asyncio.create_task(looks.begins_within(SITE, 1, 60))
    looks.want(SITE, 1)
    assert await waiting
    assert not await looks.begins_within(SITE, 1, 0.01)
    go_on.set()
    assert runs == [1]


async def test_hurrying_ends_the_lag_that_is_under_way_and_no_later_one():
    runs = asyncio.Queue()
    shows = Coalescer(lambda _, number: runs.put(number), asyncio.create_task, lag=3600)
    for number in (1, 2):
        shows.want(SITE, number)
        await asyncio.sleep(0.01)
        assert runs.empty()
        shows.hurry()
        assert await runs.get() == number
