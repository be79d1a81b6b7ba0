"""Rate limits, pacing and concurrency."""

import asyncio
from bisect import bisect_right

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.forge.scripted import REPO, SHA, START, TOKEN, Time, comment, error, in_turn, issue
from towline.errors import Outage
from towline.forge.connection import AT_ONCE
from towline.forge.limits import Pacer

ISSUE = f"{REPO}/issues/1"


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (error(403, "CANARY", x_ratelimit_remaining=0, x_ratelimit_reset=START + 900), 900),
        (error(429, f"CANARY {TOKEN}", retry_after=45), 45),
        (error(403, "CANARY", retry_after=30), 30),
        (error(403, "You have exceeded a secondary rate limit. CANARY", x_ratelimit_remaining=4000), 60),
        (error(429, retry_after="soon"), 60),
    ],
)
async def test_nothing_goes_out_on_that_token_until_a_rate_limit_is_over(api, forge, reply, wait):
    api.routes[ISSUE] = in_turn(reply, issue(1))
    with pytest.raises(Outage) as caught:
        await forge.issue(1)
    assert caught.value.retry_after == wait
    assert "CANARY" not in str(caught.value) and TOKEN not in str(caught.value)
    api.time.now += wait - 1
    other = api.open("acme/other")
    for call in (forge.issue(1), other.activity(0), other.create_comment(1, "x"), forge.rules("main")):
        with pytest.raises(Outage) as caught:
            await call
        assert caught.value.retry_after == 1
    assert len(api.requests) == 1
    api.time.now += 1
    assert (await forge.issue(1)).number == 1


@pytest.mark.anyio
async def test_a_limit_that_names_no_time_doubles_the_wait_and_is_forgotten_later(api, forge):
    api.routes[ISSUE] = error(403, "secondary rate limit")
    waits = []
    for rest in (0, 0, 0, 0, 0, 7200, 0):
        with pytest.raises(Outage) as caught:
            await forge.issue(1)
        waits.append(caught.value.retry_after)
        api.time.now += waits[-1] + rest
    assert waits == [60, 120, 240, 480, 960, 960, 60]


@pytest.mark.anyio
async def test_a_graphql_rate_limit_arrives_as_a_success(api, forge):
    api.routes |= {ISSUE: issue(1), "/graphql": {"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]}}
    with pytest.raises(Outage) as caught:
        await forge.edits(1)
    assert caught.value.retry_after == 60


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(0, 4000), st.integers(1, 400)), min_size=1, max_size=5))
def test_no_pattern_of_writes_passes_eighty_a_minute_or_five_hundred_an_hour(bursts):
    time, sent = Time(), []

    async def write():
        pacer = Pacer(time.clock)
        for rest, count in bursts:
            time.now += rest
            for _ in range(count):
                await pacer.take()
                sent.append(time.now)

    asyncio.run(write())
    for window, most in ((60, 80), (3600, 500)):
        assert max(bisect_right(sent, at + window) - index for index, at in enumerate(sent)) < most


@pytest.mark.anyio
@pytest.mark.parametrize(("pace", "writes", "waits"), [(True, 45, False), (True, 46, True), (False, 200, False)])
async def test_a_burst_of_writes_goes_out_at_once(api, pace, writes, waits):
    api.routes[f"{ISSUE}/comments"] = comment(1)
    for _ in range(writes):
        await api.open(pace=pace).create_comment(1, "Text")
    assert (api.time.now > START) == waits


@pytest.mark.anyio
async def test_a_merge_that_waited_for_its_turn_waits_no_more(api, forge):
    api.routes |= {f"{ISSUE}/comments": comment(1), f"{REPO}/pulls/2/merge": {"merged": True}}
    await forge.ready_to_write()
    for _ in range(60):
        await forge.create_comment(1, "Text")
    before = api.time.now
    assert await forge.merge(2, SHA, "squash", "Title") is None
    assert api.time.now == before


@pytest.mark.anyio
async def test_only_so_many_requests_are_out_at_once(api, forge):
    out, most = 0, 0

    async def slowly(request):
        nonlocal out, most
        out += 1
        most = max(most, out)
        await asyncio.sleep(0)
        out -= 1

    api.before = slowly
    api.routes[ISSUE] = issue(1)
    await asyncio.gather(*(forge.issue(1) for _ in range(200)))
    assert 1 < most <= AT_ONCE
