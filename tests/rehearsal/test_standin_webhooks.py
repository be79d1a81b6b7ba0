import hmac
import http.server
import json
import queue
import threading

import pytest


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.put((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response_only(204)
        self.end_headers()


@pytest.fixture
def listen(project):
    """Makes a hook, and gives a function that takes the next deliveries and checks their signatures."""
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received = queue.Queue()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def take():
            headers, body = server.received.get(timeout=30)
            assert headers["X-Hub-Signature-256"] == "sha256=" + hmac.digest(b"hush", body, "sha256").hex()
            payload = json.loads(body)
            assert payload["repository"]["full_name"] == "acme/widgets"
            return ".".join(filter(None, [headers["X-GitHub-Event"], payload.get("action")]))

        def subscribe(*events):
            config = {"url": f"http://127.0.0.1:{server.server_port}/hook", "content_type": "json", "secret": "hush"}
            project("POST ~/hooks", {"config": config, "events": events})
            assert take() == "ping"
            return take

        yield subscribe
        server.shutdown()


def test_each_step_from_issue_to_merge_is_delivered_signed(project, listen):
    take = listen("*")
    project.issue(labels=["bug"])
    project.comment()
    project.propose(body="Fixes #1")
    head = project.push("topic", {"a": "a\n"})
    project(f"POST ~/statuses/{head}", {"state": "success"})
    project("POST /_stand-in~/runs", {"head_sha": head, "jobs": [{"name": "test", "conclusion": "success"}]})
    project("POST ~/pulls/2/reviews", {"event": "APPROVE", "comments": [{"path": "a", "line": 1, "body": "x"}]})
    project("PUT ~/pulls/2/merge")
    expected = [
        *("issues.opened", "issues.labeled", "issue_comment.created"),
        *("push", "create", "pull_request.opened", "push", "pull_request.synchronize", "status"),
        *("check_run.created", "workflow_job.completed", "check_run.completed"),
        *("workflow_run.completed", "check_suite.completed"),
        *("pull_request_review.submitted", "pull_request_review_comment.created"),
        *("pull_request.closed", "issues.closed", "push"),
    ]
    assert sorted(take() for _ in expected) == sorted(expected)


def test_a_hook_gets_only_its_events_and_none_while_they_are_dropped(project, listen):
    take = listen("issues")
    project("PATCH /_stand-in~", {"drop_webhooks": True})
    project.issue()
    project("PATCH /_stand-in~", {"drop_webhooks": False})
    project.comment()
    project("PATCH ~/issues/1", {"state": "closed"})
    assert take() == "issues.closed"
    assert project("GET /_stand-in/deliveries")[0]["status"] == 204
    (hook,) = project("GET ~/hooks")
    assert hook["config"]["secret"] != "hush"
    project(f"DELETE ~/hooks/{hook['id']}")
    assert project("GET ~/hooks") == []


def test_a_hook_needs_a_plain_loopback_url(tracker):
    assert tracker.status("POST ~/hooks", {"config": {"url": "not a url"}}) == 422
