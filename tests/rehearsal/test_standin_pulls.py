from hypothesis import given
from hypothesis import strategies as st

from towline.rehearsal.standin import hunks

NOTE = {"path": "greeting.txt", "line": 1, "body": "Louder"}


def test_a_duplicate_or_empty_pull_request_is_422(project):
    project.propose()
    again = project.send("POST ~/pulls", {"title": "x", "head": "acme:topic", "base": "main"})
    assert again.json()["errors"][0]["message"] == "A pull request already exists for acme:topic."
    empty = project.send("POST ~/pulls", {"title": "x", "head": "main", "base": "topic"})
    assert empty.json()["errors"][0]["message"] == "No commits between topic and main"
    assert "pull_request" in project("GET ~/issues")[0]


def test_a_push_moves_the_head_which_can_lag(project):
    before = project.propose()
    project("PATCH /_stand-in~", {"head_lag": 2, "mergeable_lag": 3})
    project("POST /_stand-in/clock", {"seconds": 5})
    old, new = before["head"]["sha"], project.push("topic", {"a": "a\n"})
    reads = [project("GET ~/pulls/1") for _ in range(4)]
    assert [(pull["head"]["sha"], pull["mergeable"]) for pull in reads] == [
        (old, None),
        (old, None),
        (new, None),
        (new, True),
    ]
    assert reads[-1]["updated_at"] > before["updated_at"]
    assert [commit["sha"] for commit in project("GET ~/pulls/1/commits")] == [old, new]


def test_files_show_renames_binaries_and_changes_of_type(project):
    project.push("main", {"gone": "1\n2\n", "link": "text\n"})
    (project.clone / "link").unlink()
    (project.clone / "link").symlink_to("elsewhere")
    project.propose(
        {"greeting.txt": None, "né w.txt": "helo\n", "gone": None, "image": "\0\1", "z": "diff --git a b\n"}
    )
    files = {row["filename"]: row for row in project("GET ~/pulls/1/files")}
    assert {name: (row["status"], row["additions"], row["deletions"]) for name, row in files.items()} == {
        "gone": ("removed", 0, 2),
        "image": ("added", 0, 0),
        "link": ("changed", 1, 1),
        "né w.txt": ("renamed", 0, 0),
        "z": ("added", 1, 0),
    }
    assert (files["né w.txt"]["previous_filename"], files["z"]["patch"]) == (
        "greeting.txt",
        "@@ -0,0 +1 @@\n+diff --git a b",
    )


def test_a_forks_pull_request_follows_the_fork(project):
    project("POST ~/forks", user="guest")
    fork = {"user": "guest", "repo": "guest/widgets"}
    project.push("topic", {"a": "a\n"}, **fork)
    project("POST ~/pulls", {"title": "x", "head": "guest:topic", "base": "main"}, "guest")
    head = project.push("topic", {"b": "b\n"}, **fork)
    (pull,) = project("GET ~/pulls?head=guest:topic")
    assert (pull["head"]["repo"]["full_name"], pull["head"]["sha"]) == ("guest/widgets", head)
    assert project.fetch("refs/pull/1/head") == head
    assert project("GET ~/pulls?head=acme:topic") == []


def test_an_author_can_only_comment_and_cannot_be_asked_to_review(project):
    project.propose()
    events = ("APPROVE", "REQUEST_CHANGES", "COMMENT")
    assert [project.status("POST ~/pulls/1/reviews", {"event": event, "body": "x"}, "bot") for event in events] == [
        422,
        422,
        200,
    ]
    asked = [
        project.status("POST ~/pulls/1/requested_reviewers", {"reviewers": [who]}) for who in ("bot", "guest", "maint")
    ]
    assert asked == [422, 422, 201]
    review = project("POST ~/pulls/1/reviews", {"event": "APPROVE"})["id"]
    assert project("GET ~/pulls/1/requested_reviewers")["users"] == []
    assert project(f"PUT ~/pulls/1/reviews/{review}/dismissals", {"message": "No"}, "second")["state"] == "DISMISSED"
    assert [row["event"] for row in project("GET ~/issues/1/events")] == ["review_requested", "review_dismissed"]


def test_one_line_off_the_diff_rejects_the_whole_review(project):
    project.propose()
    review = {"event": "COMMENT", "body": "Summary", "comments": [NOTE, NOTE | {"line": 90}]}
    assert project.send("POST ~/pulls/1/reviews", review).json()["errors"] == ["Line could not be resolved"]
    assert project("GET ~/pulls/1/reviews") == []
    for keep_body in (False, True):
        project.fault("reject_review", path="/reviews$", keep_body=keep_body)
        assert project.status("POST ~/pulls/1/reviews", review) == 422
        assert [row["body"] for row in project("GET ~/pulls/1/reviews")] == ["Summary"] * keep_body
    assert project("GET ~/pulls/1/comments") == []


def test_a_pending_review_is_private_and_blocks_another(project):
    project.propose()
    project(f"DELETE ~/pulls/1/reviews/{project('POST ~/pulls/1/reviews', {'comments': [NOTE]})['id']}")
    review = project("POST ~/pulls/1/reviews", {"comments": [NOTE]})["id"]
    assert project.status("POST ~/pulls/1/reviews", {"event": "APPROVE"}) == 422
    assert project("GET ~/pulls/1/reviews", user="bot") == project("GET ~/pulls/comments") == []
    assert (
        project(f"POST ~/pulls/1/reviews/{review}/events", {"event": "REQUEST_CHANGES"})["state"] == "CHANGES_REQUESTED"
    )
    assert project(f"PUT ~/pulls/1/reviews/{review}", {"body": "Edited"})["body"] == "Edited"
    assert len(project("GET ~/pulls/comments")) == len(project(f"GET ~/pulls/1/reviews/{review}/comments")) == 1


def test_replies_join_a_thread_which_a_push_makes_outdated(project):
    head = project.propose()["head"]["sha"]
    assert project.status("POST ~/pulls/1/comments", NOTE | {"commit_id": head, "line": 90}) == 422
    first = project("POST ~/pulls/1/comments", NOTE | {"commit_id": head})
    reply = project(f"POST ~/pulls/1/comments/{first['id']}/replies", {"body": "Done"}, "bot")
    assert (reply["in_reply_to_id"], reply["diff_hunk"]) == (first["id"], "@@ -1 +1 @@\n-helo\n+hello")
    assert project.status(f"POST ~/pulls/comments/{first['id']}/reactions", {"content": "eyes"}) == 201
    project(f"PATCH ~/pulls/comments/{first['id']}", {"body": "Quieter"})
    project(f"DELETE ~/pulls/comments/{reply['id']}")
    project.push("topic", {"greeting.txt": "HELLO\n"})
    assert [(row["body"], row["line"], row["original_line"]) for row in project("GET ~/pulls/1/comments")] == [
        ("Quieter", None, 1)
    ]


@given(st.integers(1, 500), st.lists(st.sampled_from(" +-"), max_size=20))
def test_a_hunk_offers_each_of_its_lines_on_its_own_side(start, marks):
    patch = "\n".join([f"@@ -{start},9 +{start + 7},9 @@", *(f"{mark}@@ -1 +1" for mark in marks), "\\ No newline"])
    for side, first, absent in (("LEFT", start, "+"), ("RIGHT", start + 7, "-")):
        lines = [place.line for place in hunks.places(patch) if place.side == side]
        assert lines == list(range(first, first + len(marks) - marks.count(absent)))
