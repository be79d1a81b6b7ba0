import re

import pytest


def numbers(rows):
    return [row["number"] for row in rows]


def test_the_issue_feed_follows_updates_and_since_is_inclusive(tracker):
    tracker.issue()
    tracker.issue(user="guest")
    tracker("POST /_stand-in/clock", {"seconds": 60})
    tracker("PATCH ~/issues/2", {"state": "closed", "state_reason": "not_planned"})
    since = tracker.comment()["updated_at"]
    assert numbers(tracker("GET ~/issues?state=all&sort=updated")) == [1, 2, 3]
    assert numbers(tracker("GET ~/issues?sort=updated&direction=asc")) == [3, 1]
    assert numbers(tracker(f"GET ~/issues?since={since}")) == [1]
    assert numbers(tracker("GET ~/issues?creator=guest")) == [3]


def test_an_edited_comment_returns_to_the_feed_without_moving_its_issue(tracker):
    first, second = tracker.comment("One", user="guest")["id"], tracker.comment("Two")["id"]
    updated = tracker("GET ~/issues/1")["updated_at"]
    tracker("POST /_stand-in/clock", {"seconds": 60})
    assert tracker.status(f"PATCH ~/issues/comments/{second}", {"body": "Mine"}, "guest") == 403
    assert tracker(f"PATCH ~/issues/comments/{first}", {"body": "Edited"})["user"]["login"] == "guest"
    assert [row["body"] for row in tracker("GET ~/issues/comments?sort=updated&direction=desc")] == ["Edited", "Two"]
    assert tracker("GET ~/issues/1")["updated_at"] == updated
    tracker(f"DELETE ~/issues/comments/{first}")
    assert tracker.status(f"GET ~/issues/comments/{first}") == 404
    assert len(tracker("GET ~/issues/1/comments")) == 1


def test_events_name_who_did_each_thing(tracker):
    tracker("POST ~/issues/1/labels", {"labels": ["agent/done"]}, "second")
    tracker("DELETE ~/issues/1/labels/Agent%2Fdone", user="bot")
    tracker("PATCH ~/issues/1", {"title": "New", "state": "closed"})
    tracker("PATCH ~/issues/1", {"state": "open"})
    events = [(row["event"], row["actor"]["login"]) for row in tracker("GET ~/issues/1/events")]
    assert events == [
        ("labeled", "second"),
        ("unlabeled", "bot"),
        ("renamed", "maint"),
        ("closed", "maint"),
        ("reopened", "maint"),
    ]
    assert tracker("GET ~/issues/events")[2]["rename"] == {"from": "Misspelt greeting", "to": "New"}


def test_a_reader_cannot_label_and_an_absent_label_cannot_be_removed(tracker):
    assert tracker.issue(user="guest", labels=["bug"])["labels"] == []
    assert tracker.status("POST ~/issues/2/labels", {"labels": ["bug"]}, "guest") == 403
    assert tracker.status("DELETE ~/issues/1/labels/bug") == 404


def test_a_repository_label_is_shared_by_its_issues(tracker):
    tracker("POST ~/labels", {"name": "bug", "color": "ff0000"})
    assert tracker.send("POST ~/labels", {"name": "BUG"}).json()["errors"][0]["code"] == "already_exists"
    assert tracker.status("POST ~/labels", {"name": "other", "color": "#ff0000"}) == 422
    tracker("PUT ~/issues/1/labels", {"labels": ["Bug"]})
    tracker("PATCH ~/labels/bug", {"new_name": "kind/bug"})
    assert numbers(tracker("GET ~/issues?labels=kind/bug")) == [1]
    assert tracker("GET ~/labels") == [tracker("GET ~/labels/kind%2Fbug")]
    tracker("DELETE ~/labels/kind%2Fbug")
    assert tracker("GET ~/issues/1/labels") == []


def test_a_repeated_reaction_is_200(tracker):
    for subject in ("~/issues/1", f"~/issues/comments/{tracker.comment()['id']}"):
        assert [tracker.status(f"POST {subject}/reactions", {"content": "eyes"}) for _ in range(2)] == [201, 200]
        (reaction,) = tracker(f"GET {subject}/reactions")
        tracker(f"DELETE {subject}/reactions/{reaction['id']}")
        assert tracker(f"GET {subject}")["reactions"]["eyes"] == 0


def test_a_locked_issue_takes_comments_only_from_writers(tracker):
    tracker("PUT ~/issues/1/lock")
    assert [tracker.status("POST ~/issues/1/comments", {"body": "x"}, user) for user in ("guest", "bot")] == [403, 201]


def test_relations_take_ids_and_not_numbers(tracker):
    parent, child = tracker("GET ~/issues/1")["id"], tracker.issue()["id"]
    assert tracker.status("POST ~/issues/1/sub_issues", {"sub_issue_id": 2}) == 404
    tracker("POST ~/issues/1/sub_issues", {"sub_issue_id": child})
    tracker("POST ~/issues/1/dependencies/blocked_by", {"issue_id": child})
    assert tracker.status("POST ~/issues/2/sub_issues", {"sub_issue_id": parent}) == 422
    assert numbers(tracker("GET ~/issues/1/sub_issues") + tracker("GET ~/issues/1/dependencies/blocked_by")) == [2, 2]
    assert numbers([tracker("GET ~/issues/2/parent"), *tracker("GET ~/issues/2/dependencies/blocking")]) == [1, 1]
    tracker("PATCH ~/issues/2", {"state": "closed"})
    issue = tracker("GET ~/issues/1")
    assert (issue["sub_issues_summary"]["completed"], issue["issue_dependencies_summary"]["blocked_by"]) == (1, 0)
    assert tracker("DELETE ~/issues/1/sub_issue", {"sub_issue_id": child})["sub_issues_summary"]["total"] == 0
    tracker(f"DELETE ~/issues/1/dependencies/blocked_by/{child}")
    assert tracker("GET ~/issues/2/dependencies/blocking") == []


def test_a_transferred_issue_is_301_and_a_deleted_one_410(tracker):
    other = tracker("POST /orgs/acme/repos", {"name": "other"})["id"]
    tracker.issue()
    tracker.comment(number=2)
    tracker("POST /_stand-in~/issues/2/transfer", {"to": "acme/other"})
    tracker("DELETE /_stand-in~/issues/1")
    location = tracker.send("GET ~/issues/2/comments").headers["Location"]
    assert location == f"{tracker.url}/repositories/{other}/issues/1/comments"
    assert len(tracker(f"GET {location}")) == 1
    assert (tracker.status("GET ~/issues/1"), tracker("GET ~/issues"), tracker("GET ~/issues/comments")) == (
        410,
        [],
        [],
    )


@pytest.mark.parametrize("form", ["ghost", "null"])
def test_a_deleted_user_loses_their_name_and_token(tracker, form):
    tracker.comment(user="second")
    tracker(f"DELETE /_stand-in/users/second?as={form}")
    author = tracker("GET ~/issues/1/comments")[0]["user"]
    assert (author["login"] if author else "null") == form
    assert (tracker.status("GET /user", user="second"), tracker.status("GET /users/second")) == (401, 404)


def test_a_private_attachment_is_reached_through_the_signed_link_in_body_html(tracker):
    image = {"content": b"\x89PNG", "headers": {"Content-Type": "image/png"}}
    url = tracker.http.post("/_stand-in/attachments?private=true", **image).json()["url"]
    tracker("PATCH ~/issues/1", {"body": f"![screen]({url})"})
    assert [tracker.status(f"GET {url}", token=f"standin-{kind}-bot") for kind in ("token", "fine")] == [302, 404]
    html = tracker("GET ~/issues/1", Accept="application/vnd.github.full+json")["body_html"]
    link = re.search(r'src="([^"]+/private-user-images/[^"]+)"', html)[1]
    assert tracker.http.get(link).content == b"\x89PNG"
    tracker("POST /_stand-in/clock", {"seconds": 301})
    assert tracker.http.get(link).status_code == 404
