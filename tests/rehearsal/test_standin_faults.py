from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

POST = "POST ~/issues/1/comments"


def outcome(tracker):
    try:
        return tracker.status(POST, {"body": "Hello"}, "bot")
    except httpx2.RemoteProtocolError:
        return None


def stored(tracker):
    return len(tracker("GET ~/issues/1/comments"))


@pytest.mark.parametrize(
    ("kind", "status", "acted"),
    [
        ("fail", 502, 0),
        ("act_then_fail", 502, 1),
        ("drop_request", None, 0),
        ("drop_reply", None, 1),
        ("secondary_limit", 403, 0),
    ],
)
def test_a_fault_strikes_once_before_or_after_the_write(tracker, kind, status, acted):
    tracker.fault(kind, method="POST", path="/comments$")
    assert (outcome(tracker), stored(tracker), outcome(tracker)) == (status, acted, 201)


def test_a_fault_picks_its_requests(tracker):
    tracker.fault("fail", user="bot", body="Hel+o", skip=1, times=2, status=500)
    tracker.comment()
    tracker.comment("Other", user="bot")
    assert [outcome(tracker) for _ in range(4)] == [201, 500, 500, 201]


def test_a_hidden_item_misses_one_list_and_no_etag_prolongs_that(tracker):
    tracker.fault("hide", method="POST")
    tracker.fault("act_then_fail", method="POST")
    assert outcome(tracker) == 502
    empty = tracker.send("GET ~/issues/1/comments")
    assert empty.json() == []
    assert len(tracker("GET ~/issues/1/comments", If_None_Match=empty.headers["ETag"])) == 1


@pytest.mark.parametrize(
    ("fault", "acted"), [({"kind": "hold"}, 0), ({"kind": "delay", "seconds": 600}, 0), ({"kind": "hold_reply"}, 1)]
)
def test_a_held_request_waits_while_others_pass(tracker, fault, acted):
    id = tracker.fault(**fault, user="bot")
    with ThreadPoolExecutor() as pool:
        held = pool.submit(outcome, tracker)
        assert tracker(f"GET /_stand-in/faults/{id}?hits=1")["hits"] == 1
        assert (stored(tracker), held.done()) == (acted, False)
        tracker("DELETE /_stand-in/faults")
        assert (held.result(), stored(tracker)) == (201, 1)


def test_rate_limits_say_how_long_to_wait(tracker):
    tracker.fault("primary_limit", seconds=30)
    assert tracker.send("GET ~").headers["x-ratelimit-remaining"] == "0"
    tracker.fault("secondary_limit", seconds=7, status=429)
    reply = tracker.send("GET ~")
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "7")


def test_random_failures_repeat_with_their_seed(tracker):
    def trial():
        id = tracker.fault("fail", rate=0.5, seed=3, times=-1)
        statuses = [tracker.status("GET /user") for _ in range(12)]
        tracker(f"DELETE /_stand-in/faults/{id}")
        return statuses

    assert (first := trial()) == trial()
    assert set(first) == {200, 502}


def test_a_push_can_land_though_its_reply_is_lost(project):
    project.fault("drop_reply", git=True, method="POST", path="receive-pack")
    assert project.try_git("push", project.remote(), "HEAD:refs/heads/topic").returncode != 0
    assert project("GET ~/branches/topic")["commit"]["sha"] == project.first


def test_a_misspelt_switch_is_refused(tracker):
    for fault in (
        {"kind": "fial"},
        {"kind": "fail", "time": 2},
        {"kind": "fail", "path": "("},
        {"kind": "fail", "times": "2"},
    ):
        assert tracker.status("POST /_stand-in/faults", fault) == 422
    assert "head_lag" in tracker.send("PATCH /_stand-in~", {"headlag": 1}).json()["message"]
