"""Conditional reads, paging and the feeds."""

import httpx2
import pytest

from tests.forge.scripted import REPO, START, comment, error, in_turn, issue, repository
from towline.core.facts import GHOST, Person
from towline.errors import Outage, Refusal
from towline.forge import client
from towline.forge.cache import Page, Pages

pytestmark = pytest.mark.anyio

COMMENTS = f"{REPO}/issues/1/comments"
ISSUE_FEED, COMMENT_FEED, INLINE_FEED = (f"{REPO}/{feed}" for feed in ("issues", "issues/comments", "pulls/comments"))


@pytest.fixture
def feeds(api):
    api.routes |= {ISSUE_FEED: [], COMMENT_FEED: [], INLINE_FEED: []}
    return api.routes


@pytest.mark.parametrize("count", [0, 99, 100, 101, 200])
async def test_an_unchanged_list_costs_nothing_and_a_longer_one_is_read_whole(api, forge, count):
    api.routes[COMMENTS] = [comment(n) for n in range(count)]
    first = await forge.comments(1)
    charged = forge.quota().charged
    assert await forge.comments(1) == first
    assert forge.quota().charged == charged
    api.routes[COMMENTS].append(comment(count))
    assert [each.id for each in await forge.comments(1)] == list(range(count + 1))


async def test_a_list_past_the_limit_is_refused(api, forge, monkeypatch):
    assert client.MOST_ROWS > 10_000
    monkeypatch.setattr(client, "MOST_ROWS", 150)
    api.routes[COMMENTS] = [comment(n) for n in range(1000)]
    with pytest.raises(Refusal, match="the limit is 150 rows"):
        await forge.comments(1)
    assert len(api.requests) == 2


@pytest.mark.parametrize("origin", ["https://other.test", "http://api.forge.test", "https://api.forge.test:8443"])
async def test_a_link_to_another_origin_is_not_followed(api, forge, origin):
    api.routes[COMMENTS] = httpx2.Response(200, json=[], headers={"link": f'<{origin}/next>; rel="next"'})
    with pytest.raises(Refusal, match="will not send its token"):
        await forge.comments(1)
    assert len(api.requests) == 1


def test_the_cache_drops_what_was_used_longest_ago():
    pages = Pages(capacity=30)
    for key in "abcad":
        pages.put(key, Page(key, "etag", None, 0, size=10))
    assert [key for key in "abcd" if pages.get(key)] == ["a", "c", "d"]
    assert pages.size == 30


async def test_one_huge_list_leaves_the_rest_of_the_cache_alone(api, forge):
    api.routes |= {f"{REPO}/issues/1": issue(1), COMMENTS: [comment(n, body="x" * 30_000) for n in range(1500)]}
    await forge.issue(1)
    await forge.comments(1)
    await forge.issue(1)
    assert api.statuses[-1] == 304


async def test_the_first_look_at_ten_thousand_old_issues_reads_one_page(api, forge, feeds):
    feeds[ISSUE_FEED] = [issue(n, at=START - 5) for n in range(10_000)]
    await forge.activity(START)
    assert len(api.requests) == 3
    feeds[ISSUE_FEED].insert(0, issue(10_001))
    assert [each.number for each in (await forge.activity(START)).issues] == [10_001]
    assert len(api.requests) == 6


async def test_a_burst_is_followed_across_pages_until_the_rows_are_old(api, forge, feeds):
    feeds[COMMENT_FEED] = [comment(n, at=START + 10 if n < 250 else START - 900) for n in range(1000)]
    assert len((await forge.activity(START)).comments) == 250
    assert len(api.requests) == 5


async def test_a_row_that_shows_up_late_is_still_returned(api, forge, feeds):
    feeds[COMMENT_FEED] = [comment(n) for n in range(150)]
    api.time.now += 20
    cursor = (await forge.activity(START)).cursor
    assert cursor == START + 20
    feeds[COMMENT_FEED].insert(0, comment(999, at=START + 5))
    assert [each.id for each in (await forge.activity(cursor)).comments] == [999]


async def test_a_failed_look_loses_no_rows(forge, feeds):
    await forge.activity(START)
    feeds |= {ISSUE_FEED: [issue(1)], COMMENT_FEED: [comment(5)], INLINE_FEED: in_turn(error(502), error(502), [])}
    with pytest.raises(Outage):
        await forge.activity(START)
    activity = await forge.activity(START)
    assert ([each.number for each in activity.issues], [each.id for each in activity.comments]) == ([1], [5])


async def test_an_idle_look_is_free_and_leaves_the_cursor(api, forge, feeds):
    feeds[ISSUE_FEED] = [issue(1)]
    cursor = (await forge.activity(START)).cursor
    api.time.now += 3600
    idle = await forge.activity(cursor)
    assert (idle.issues, idle.cursor, api.statuses[-3:]) == ((), cursor, [304] * 3)


async def test_asking_for_an_earlier_time_reads_again(forge, feeds):
    feeds[ISSUE_FEED] = [issue(1, at=START - 1000)]
    assert not (await forge.activity(START)).issues
    assert (await forge.activity(START - 2000)).issues


async def test_a_deleted_account_is_a_ghost_that_nobody_asks_about(api, forge):
    api.routes[COMMENTS] = [comment(1, user=None), comment(2, user={"id": 10137, "login": "ghost"})]
    assert [each.author for each in await forge.comments(1)] == [GHOST, GHOST]
    assert not await forge.can_write(GHOST)
    assert not await forge.can_write(Person(5, "app[bot]", bot=True))
    assert len(api.requests) == 1


async def test_write_access_is_remembered_briefly_and_belongs_to_an_id(api, forge):
    path = f"{REPO}/collaborators/alice/permission"
    api.routes[path] = {"permission": "write", "user": {"id": 1}}
    assert await forge.can_write(Person(1, "alice")) and await forge.can_write(Person(1, "alice"))
    assert len(api.requests) == 1
    assert not await forge.can_write(Person(99, "alice"))
    api.routes[path] = {"permission": "read", "user": {"id": 1}}
    api.time.now += 3
    assert not await forge.can_write(Person(1, "alice"))


async def test_the_last_read_before_a_merge_is_live(api, forge):
    api.routes[f"{REPO}/collaborators/alice/permission"] = in_turn({"permission": "write"}, {"permission": "read"})
    assert await forge.can_write(Person(1, "alice"))
    await forge.ready_to_write()
    assert not await forge.can_write(Person(1, "alice"))


async def test_reads_that_are_always_refused_do_not_drain_the_quota(api, forge):
    api.routes |= {
        REPO: repository(allow_merge_commit=False),
        f"{REPO}/branches/main": {"protected": False},
        f"{REPO}/rules/branches/main": error(403, "Upgrade to GitHub Pro or make this repository public"),
    }
    for minute in range(60):
        assert (await forge.rules("main")).merge_methods == ("squash", "rebase")
        assert not await forge.can_write(Person(3, "renamed"))
        if not minute:
            charged = forge.quota().charged
        api.time.now += 60
    assert forge.quota().charged == charged


async def test_someone_unknown_to_the_repository_can_be_given_access_later(api, forge):
    api.routes["/users/alice"] = {"id": 1, "login": "alice"}
    assert not await forge.can_write(Person(1, "alice"))
    api.routes[f"{REPO}/collaborators/alice/permission"] = {"permission": "write"}
    api.time.now += 3
    assert await forge.can_write(Person(1, "alice"))


async def test_a_stranger_is_remembered_for_an_hour_or_until_they_are_found_to_have_access(api, forge):
    alice, path = Person(1, "alice"), f"{REPO}/collaborators/alice/permission"
    api.routes[path] = in_turn({"permission": "read"}, {"permission": "read"}, {"permission": "write"})
    assert not forge.was_stranger(alice) and not await forge.can_write(alice)
    api.time.now += 3599
    assert forge.was_stranger(alice)
    api.time.now += 2
    assert not forge.was_stranger(alice) and not await forge.can_write(alice)
    api.time.now += 3
    assert await forge.can_write(alice) and not forge.was_stranger(alice)
