"""What a failed call raises, and what is sent again."""

import httpx2
import pytest

from tests.forge.scripted import API, REPO, SHA, TOKEN, comment, error, in_turn, issue, pull, redirect, repository
from towline.errors import BadSetup, Outage, Problem, Refusal
from towline.forge.protocol import Gone

pytestmark = pytest.mark.anyio

ISSUE = f"{REPO}/issues/1"
MERGE = f"{REPO}/pulls/2/merge"
HICCUPS = [error(502), httpx2.ReadTimeout("timed out"), httpx2.RemoteProtocolError("disconnected")]


@pytest.mark.parametrize("hiccup", HICCUPS)
async def test_a_read_is_tried_twice(api, forge, hiccup):
    api.routes[ISSUE] = in_turn(hiccup, issue(1), hiccup)
    assert (await forge.issue(1)).number == 1
    with pytest.raises(Outage):
        await forge.issue(1)
    assert len(api.requests) == 4


@pytest.mark.parametrize("hiccup", [*HICCUPS, httpx2.Response(201, text='{"id": 1, "bo')])
async def test_a_write_is_sent_once(api, forge, hiccup):
    api.routes[f"{ISSUE}/comments"] = in_turn(hiccup, comment(1))
    with pytest.raises(Outage):
        await forge.create_comment(1, "Text")
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (error(401, "CANARY"), BadSetup, "set TOWLINE_TOKEN"),
        (error(403, "Resource not accessible", x_accepted_github_permissions="issues=read"), Refusal, "issues=read"),
        (error(403, "Forbidden", x_github_sso="required"), Refusal, "single sign-on"),
        (error(403, f"No entry for {TOKEN}\x1b[2J\nat all"), Refusal, "No entry for [redacted]"),
        (httpx2.Response(403, text="<html>CANARY</html>"), Refusal, "write access"),
        (error(404, "CANARY"), Gone, "deleted"),
        (error(410, "This issue was deleted"), Gone, "deleted"),
        (error(500, "CANARY"), Outage, "answered 500 to GET /repos/acme/widgets/issues/1"),
        (httpx2.Response(200, text="<html>CANARY</html>"), Problem, "check forge.kind and forge.api_url"),
        (httpx2.ConnectError("[SSL: CERTIFICATE_VERIFY_FAILED]"), Outage, "SSL_CERT_FILE"),
    ],
)
async def test_an_error_names_the_cause_and_holds_no_token_or_body(api, forge, reply, kind, words):
    api.routes[ISSUE] = reply
    with pytest.raises(kind) as caught:
        await forge.issue(1)
    message = str(caught.value)
    assert words in message
    assert message.isprintable() and TOKEN not in message and "CANARY" not in message


@pytest.mark.parametrize("routes", [{REPO: error(404)}, {ISSUE: error(410, "Issues are disabled for this repo")}])
async def test_an_issue_that_is_only_out_of_sight_is_not_gone(api, forge, routes):
    api.routes |= routes
    with pytest.raises(Refusal) as caught:
        await forge.issue(1)
    assert not isinstance(caught.value, Gone)


async def test_a_redirect_to_another_host_is_not_followed(api, forge):
    api.routes[f"{ISSUE}/comments"] = redirect("https://other.test/repositories/7/issues/1/comments", 307)
    with pytest.raises(Refusal, match="will not send its token"):
        await forge.create_comment(1, "Text")
    assert len(api.requests) == 1


async def test_an_issue_transferred_out_of_a_renamed_repository_is_gone(api, forge):
    api.routes |= {
        REPO: redirect(f"{API}/repositories/7", 301),
        "/repositories/7": repository("acme/gadgets"),
        "/repos/acme/gadgets": repository("acme/gadgets"),
        ISSUE: redirect(f"{API}/repositories/7/issues/1", 307),
        "/repos/acme/gadgets/issues/1": redirect(f"{API}/repositories/8/issues/3", 307),
    }
    with pytest.raises(Gone, match="transferred"):
        await forge.edit_issue(1, "Text")
    assert not any("/repositories/8" in request.url.path for request in api.requests)


async def test_a_redirect_loop_ends(api, forge):
    api.routes[REPO] = redirect(f"{API}{REPO}", 301)
    with pytest.raises(Refusal, match="keeps redirecting"):
        await forge.repository()


@pytest.mark.parametrize("name", ["agent/done", "..", "a b?c#d%"])
async def test_a_label_stays_one_part_of_the_path(api, forge, name):
    await forge.remove_label(1, name)
    (request,) = api.requests
    assert request.url.path == f"{ISSUE}/labels/{name}"
    assert request.url.raw_path.count(b"/") == 7


async def test_an_empty_reply_to_a_merge_confirms_nothing(api, forge):
    api.routes |= {MERGE: httpx2.Response(204), f"{REPO}/pulls/2": pull(2)}
    assert await forge.merge(2, SHA, "squash", "Title") is None
    assert (await forge.pull(2)).state == "open"


async def test_a_base_that_moved_during_the_merge_is_an_outage(api, forge):
    api.routes[MERGE] = error(405, "Base branch was modified. Review and try the merge again.")
    with pytest.raises(Outage):
        await forge.merge(2, SHA, "squash", "Title")


async def test_a_merge_queue_that_declines_later_says_why(api, forge):
    pending = {"status": "pending", "details": {"uuid": "u1", "message": "Started"}}
    api.routes |= {
        f"{REPO}/pulls/2": pull(2),
        f"{MERGE}-async": pending,
        f"{MERGE}-async/u1": in_turn(pending, {"status": "failed", "details": {"message": "A rule is not met."}}),
    }
    assert await forge.merge(2, SHA, "squash", "Title", queue=True) == "A rule is not met"


async def test_a_stacked_pull_request_never_enters_the_queue(api, forge):
    api.routes[f"{REPO}/pulls/2"] = pull(2, stack={"base": {}})
    assert "stack" in await forge.merge(2, SHA, "squash", "Title", queue=True)
    assert [request.method for request in api.requests] == ["GET"]


async def test_a_server_without_sub_issues_has_none_and_is_asked_once(api, forge):
    api.routes[ISSUE] = issue(1)
    with pytest.raises(Gone):
        await forge.sub_issues(5)
    assert await forge.sub_issues(1) == []
    asked = len(api.requests)
    assert await forge.sub_issues(1) == []
    assert len(api.requests) == asked
