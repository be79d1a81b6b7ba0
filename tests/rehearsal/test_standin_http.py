import json
import signal
import subprocess
import sys
from email.utils import parsedate_to_datetime

import httpx2
import pytest

from towline.errors import BadSetup
from towline.rehearsal.standin import running


def test_serve_prints_its_url_and_stops_cleanly_on_sigterm(tmp_path):
    script = "from towline.rehearsal.standin import serve; serve(0, 'forge', {'ci[bot]': 'write'})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            me = httpx2.get(f"{url}/user", headers={"Authorization": "token standin-token-ci[bot]"}, trust_env=False)
        finally:
            process.send_signal(signal.SIGTERM)
    assert (me.json()["type"], process.returncode) == ("Bot", 0)


@pytest.mark.parametrize(("users", "remedy"), [({"bot": "owner"}, "use admin"), ({"a b": "read"}, "use letters")])
def test_a_bad_user_is_named_with_the_remedy(tmp_path, users, remedy):
    with pytest.raises(BadSetup, match=remedy), running(tmp_path, users):
        pass


def test_a_port_in_use_is_a_plain_error(forge, tmp_path):
    with pytest.raises(BadSetup, match="choose another"), running(tmp_path, {}, int(forge.url.rpartition(":")[2])):
        pass


def test_bad_requests_get_githubs_statuses(tracker):
    assert tracker.status("GET ~", token="wrong") == 401
    assert tracker.status("POST ~/issues", {"title": "x"}, user=None) == 401
    assert tracker.status("GET ~", User_Agent="") == 403
    assert tracker.status("GET ~", X_GitHub_Api_Version="2001-01-01") == 400
    assert tracker.status("GET ~/nothing") == 404
    assert tracker.status("GET ~/issues?since=yesterday") == 422
    for body in ({}, [], {"title": 7}, {"title": " "}, {"title": "x", "body": "x" * 65_537}):
        assert tracker.status("POST ~/issues", body) == 422
    token = {"Authorization": "Bearer standin-token-bot"}
    assert tracker.http.post("/repos/acme/widgets/issues", content=b"{", headers=token).status_code == 400


def test_pages_hold_100_at_most_and_link_by_repository_id(tracker):
    tracker("POST /_stand-in~/issues", {"count": 149, "user": "guest"})
    first = tracker.send("GET ~/issues?per_page=500")
    assert first.links["next"]["url"].startswith(f"{tracker.url}/repositories/{tracker('GET ~')['id']}/issues?")
    second = tracker.send(f"GET {first.links['next']['url']}")
    assert [row["number"] for row in first.json() + second.json()] == list(range(150, 0, -1))
    assert (len(first.json()), len(tracker("GET ~/issues")), "next" in second.links) == (100, 30, False)


def test_an_etag_holds_for_one_token_until_that_reply_changes(tracker):
    etag = tracker.send("GET ~/issues/1", user="bot").headers["ETag"]
    assert tracker.status("GET ~/issues/1", user="bot", If_None_Match=etag) == 304
    tracker.issue()
    assert tracker.status("GET ~/issues/1", user="bot", If_None_Match=etag) == 304
    assert tracker.status("GET ~/issues/1", user="guest", If_None_Match=etag) == 200
    tracker.comment(user="bot")
    assert tracker.status("GET ~/issues/1", user="bot", If_None_Match=etag) == 200
    counts = tracker("GET /_stand-in/counts")["bot"]
    assert [counts[name] for name in ("requests", "quota", "not_modified", "writes")] == [5, 3, 2, 1]
    assert json.loads(tracker("GET /_stand-in/log?user=bot&kind=write")[0]["body"]) == {"body": "Hello"}


def test_urls_follow_the_host_header(tracker):
    assert tracker("GET ~", Host="proxy.test:8")["clone_url"] == "http://proxy.test:8/acme/widgets.git"


def test_a_quota_is_enforced_only_when_given_and_renews_by_the_stand_ins_clock(tracker):
    before = tracker.send("GET /user", user="bot").headers
    assert before["x-ratelimit-remaining"] == "4999"
    tracker("PUT /_stand-in/users/bot/quota", {"limit": 2})
    assert [tracker.status("GET ~", user="bot") for _ in range(3)] == [200, 200, 403]
    assert tracker("GET /rate_limit", user="bot")["resources"]["core"]["remaining"] == 0
    tracker("POST /_stand-in/clock", {"seconds": 3602})
    after = tracker.send("GET ~", user="bot")
    assert after.status_code == 200
    assert (parsedate_to_datetime(after.headers["Date"]) - parsedate_to_datetime(before["Date"])).seconds >= 3602


def test_enterprise_server_has_its_own_root_and_fewer_routes(tracker):
    reply = tracker.send("GET /api/v3~/issues/1")
    assert reply.json()["url"] == f"{tracker.url}/api/v3/repos/acme/widgets/issues/1"
    assert "x-ratelimit-limit" not in reply.headers
    assert tracker.status("GET /api/v3~/issues/1/sub_issues") == 404
    assert tracker("POST /api/graphql", {"query": "{ viewer { login } }"})["data"] == {"viewer": {"login": "maint"}}


def test_a_renamed_repository_redirects_to_its_id(tracker):
    id = tracker("PATCH ~", {"name": "gadgets"})["id"]
    moved = tracker.send("GET ~/issues?state=all")
    assert (moved.status_code, moved.headers["Location"]) == (301, f"{tracker.url}/repositories/{id}/issues?state=all")
    assert tracker.status("PATCH ~/issues/1", {"title": "x"}) == 307
    assert tracker(f"GET /repositories/{id}")["full_name"] == tracker("GET /repos/ACME/Gadgets")["full_name"]
    tracker("DELETE /repos/acme/gadgets")
    assert tracker.status("GET ~") == 404


def test_permissions_change_by_repository_and_private_ones_are_invisible(tracker):
    tracker("PUT ~/collaborators/guest", {"permission": "maintain"})
    tracker("DELETE ~/collaborators/second")
    shown = [tracker(f"GET ~/collaborators/{login}/permission") for login in ("guest", "second", "MAINT")]
    assert [(row["permission"], row["role_name"]) for row in shown] == [
        ("write", "maintain"),
        ("read", "read"),
        ("admin", "admin"),
    ]
    tracker("PATCH ~", {"private": True})
    assert [tracker.status("GET ~", user=user) for user in ("guest", "second", None)] == [200, 404, 404]
