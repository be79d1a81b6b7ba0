import hmac
import json
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.forge.scripted import API, SHA, START, comment, issue, pull
from towline.forge.rest import says_it_closes, timestamp
from towline.forge.webhook import Delivery, is_authentic, read

SENT = {"sender": {"id": 5, "login": "maint"}}
SIGNATURE = "sha256=" + hmac.new(b"secret", b"body", "sha256").hexdigest()


def payload(**fields):
    return json.dumps({"repository": {"id": 7, "full_name": "Acme/Widgets"}} | fields).encode()


def test_only_the_right_signature_of_the_same_body_is_authentic():
    assert is_authentic(b"body", SIGNATURE, "secret")
    assert not is_authentic(b"body ", SIGNATURE, "secret")
    assert not is_authentic(b"body", "sha256=" + hmac.new(b"", b"body", "sha256").hexdigest(), "")
    for header in (None, "", "sha256=", "sha256=é", SIGNATURE[:-1], SIGNATURE.replace("sha256", "sha1")):
        assert not is_authentic(b"body", header, "secret")


@pytest.mark.parametrize(
    ("event", "fields", "expected"),
    [
        ("status", {"sha": SHA, "context": "ci"}, {"commits": (SHA,), "check": "ci"}),
        (
            "check_run",
            {"check_run": {"head_sha": SHA, "name": "lint", "pull_requests": [{"number": 2}]}},
            {"commits": (SHA,), "numbers": (2,), "check": "lint"},
        ),
        (
            "workflow_run",
            {"workflow_run": {"head_sha": SHA, "name": "CI", "pull_requests": [None]}},
            {"commits": (SHA,)},
        ),
        ("push", {"ref": "refs/heads/towline/issue-1"}, {}),
        ("issues", {"action": "labeled", "issue": {"number": 1}, **SENT}, {"numbers": (1,), "changed_by": 5}),
        ("issues", {"action": "opened", "issue": {"number": 1}, **SENT}, {"numbers": (1,)}),
        ("issue_comment", {"action": "created", "issue": {"number": 1}, **SENT}, {"numbers": (1,)}),
        ("pull_request_review", {"pull_request": {"number": 2}}, {"numbers": (2,)}),
        (
            "sub_issues",
            {"parent_issue": {"number": 1}, "sub_issue": {"number": 9, "repository_url": f"{API}/repos/acme/other"}},
            {"numbers": (1,)},
        ),
    ],
)
def test_a_delivery_says_where_to_look(event, fields, expected):
    assert read(event, payload(**fields)) == Delivery("acme/widgets", 7, **expected)


def test_an_inline_comment_comes_with_its_pull_request():
    note = comment(5, path="a.py", line=3, updated_at=timestamp(START + 60))
    activity = read("pull_request_review_comment", payload(pull_request=pull(1), comment=note)).activity
    assert (activity.issues[0].is_pull, activity.comments[0].spot.line, activity.comments[0].edited) == (True, 3, False)


def test_a_form_is_read_like_json():
    body = payload(issue=issue(1), comment=comment(5, body="/run é"))
    delivery = read("issue_comment", urlencode({"payload": body}).encode())
    assert delivery == read("issue_comment", body)
    assert delivery.activity.comments[0].body == "/run é"


@pytest.mark.parametrize(
    ("event", "body"),
    [("ping", payload()), ("schedule", payload()), ("issues", b"{}"), ("issues", b"payload="), ("issues", b"[" * 9999)],
)
def test_anything_else_is_no_delivery(event, body):
    assert read(event, body) is None


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["number", "head_sha", "pull_requests"]), inner),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(["issue", "comment", "pull_request", "check_run", "ref"]), JSON))
def test_no_payload_breaks_the_reader(fields):
    delivery = read("issues", payload(**fields))
    assert delivery is None or all(isinstance(number, int) for number in delivery.numbers)


@pytest.mark.parametrize(
    ("text", "closes"),
    [
        ("Closes #17", True),
        ("Text\r\nFIXED: Acme/Widgets#17.", True),
        ("resolves https://github.com/acme/widgets/issues/17", True),
        ("Closes #170", False),
        ("Closes acme/other#17", False),
        ("Prefixes #17, see #17", False),
    ],
)
def test_closing_keywords(text, closes):
    assert says_it_closes(text, "acme/widgets", 17) == closes


def test_echoes_of_towlines_own_writes_can_be_told_from_news():
    assert read("issues", payload(issue=issue(1), label={"name": "agent/in-progress"})) is None
    assert read("issues", payload(issue=issue(1), label={"name": "agent/skip"})).numbers == (1,)

    def hints(body):
        review = {"id": 5, "user": {"id": 2, "login": "robot"}, "body": body}
        found = read("pull_request_review", payload(pull_request=pull(2), review=review))
        assert found.numbers == (2,)
        return [(hint.author.id, hint.body) for hint in found.activity.comments]

    assert hints("<!-- towline:1-review -->") == [(2, "<!-- towline:1-review -->")]
    assert hints("Looks good") == hints(None) == []
