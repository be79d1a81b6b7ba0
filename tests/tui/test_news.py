"""Which changes open a tab or notify, and when an answer is no longer believed."""

import asyncio

import pytest

from towline.tui import source
from towline.tui.news import News, Newsroom
from towline.tui.source import Source

QUEUED = {"key": "a/b#1", "status": "queued", "phase": "dev", "round": 1, "live": True, "needs_person": False}
QUEUED |= {"reason": "", "ending": None, "updated_at": 1}
RUNNING = {"status": "running"}
WAITING = {"status": "waiting", "needs_person": True, "reason": "Waiting for approval"}
MERGED = {"status": "finished", "ending": "merged", "live": False}


def last_news(*changes, is_history=False):
    room = Newsroom()
    return [room.hear(QUEUED | change, is_history=is_history) for change in changes][-1]


@pytest.mark.parametrize(
    ("changes", "opens", "closes", "notice"),
    [
        ([{}], False, False, None),
        ([{}, RUNNING], True, False, "session started"),
        ([RUNNING, {}, RUNNING | {"phase": "review"}], False, False, None),
        ([RUNNING, WAITING, RUNNING | {"round": 2}], True, False, "session started"),
        ([RUNNING | {"phase": "verify"}], False, False, None),
        ([RUNNING, WAITING], False, False, "needs you"),
        ([WAITING, WAITING | {"updated_at": 2}], False, False, None),
        ([WAITING, WAITING | {"status": "failed"}], False, False, "failed"),
        ([RUNNING, {"status": "closing"}], False, False, None),
        ([RUNNING, MERGED], False, True, "merged"),
        ([RUNNING, MERGED, MERGED | {"updated_at": 2}], False, False, None),
        ([MERGED], False, False, None),
        ([MERGED | {"updated_at": 2}, RUNNING], False, False, None),
    ],
)
def test_what_is_news(changes, opens, closes, notice):
    news = last_news(*changes)
    assert (news.opens_tab, news.closes_tab, news.notice and news.notice.text) == (opens, closes, notice)


def test_what_was_running_at_the_start_gets_its_tab_silently():
    assert last_news(RUNNING, is_history=True) == News(opens_tab=True)
    assert last_news(WAITING, is_history=True) == News()


@pytest.mark.anyio
async def test_an_answer_goes_stale_with_age_and_when_the_next_does_not_come(monkeypatch):
    monkeypatch.setattr(source, "PATIENCE_SECONDS", 0)
    asked = Source("Runtime")

    async def answer():
        return "fine"

    assert asked.doubt == "Runtime: no data"
    await asked.read(answer)
    assert asked.doubt is None
    asked.at -= 16
    assert "stale" in asked.doubt
    await asked.read(answer)
    await asked.read(asyncio.Event().wait)
    assert "stale" in asked.doubt
    assert (asked.value, "did not answer" in asked.error) == ("fine", True)
