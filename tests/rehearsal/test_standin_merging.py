import pytest


def state(project):
    return project("GET ~/pulls/2")["mergeable_state"]


@pytest.fixture
def head(project):
    """Pull request 2, which says that it fixes issue 1."""
    project.issue()
    return project.propose(body="Fixes #1")["head"]["sha"]


@pytest.mark.parametrize(
    ("method", "parents", "subject"), [("merge", 2, "Title"), ("squash", 1, "Title"), ("rebase", 1, "Change files")]
)
def test_each_method_lands_both_sides_and_closes_the_issue(project, head, method, parents, subject):
    project.push("main", {"other": "x\n"}, onto=project.first)
    options = {"sha": head, "merge_method": method, "commit_title": "Title", "commit_message": ""}
    merged = project("PUT ~/pulls/2/merge", options, "bot")["sha"]
    assert project.fetch("main") == merged == project("GET ~/pulls/2")["merge_commit_sha"]
    assert project.git("show", f"{merged}:greeting.txt", f"{merged}:other") == "hello\nx"
    commit = project("GET ~/branches/main")["commit"]
    assert (len(commit["parents"]), commit["commit"]["message"]) == (parents, subject)
    assert project("GET ~/issues/1")["state_reason"] == "completed"
    assert [row["event"] for row in project("GET ~/issues/2/events")] == ["merged", "closed"]
    assert (project.status("GET ~/pulls/2/merge"), project.status("PUT ~/pulls/2/merge")) == (204, 405)


def test_a_merge_is_refused_for_a_reader_a_moved_head_a_method_or_a_conflict(project, head):
    assert project.status("PUT ~/pulls/2/merge", user="guest") == 403
    assert project.status("PUT ~/pulls/2/merge", {"sha": project.first}) == 409
    project("PATCH ~", {"allow_squash_merge": False})
    assert project.status("PUT ~/pulls/2/merge", {"merge_method": "squash"}) == 405
    project.push("main", {"greeting.txt": "hi\n"}, onto=project.first)
    assert (state(project), project.status("PUT ~/pulls/2/merge")) == ("dirty", 405)


def test_keywords_do_nothing_for_a_merge_into_another_branch(project, head):
    project("POST ~/git/refs", {"ref": "refs/heads/release", "sha": project.first})
    project("PATCH ~/pulls/2", {"base": "release"})
    project("PATCH ~", {"delete_branch_on_merge": True})
    project("PUT ~/pulls/2/merge")
    assert (project("GET ~/issues/1")["state"], project.status("GET ~/branches/topic")) == ("open", 404)


def test_pushing_the_head_to_the_base_counts_as_a_merge(project, head):
    project.git("push", project.remote(), "HEAD:main")
    assert project("GET ~/pulls/2")["merged"]


def test_rulesets_block_a_merge_until_each_is_met(project, head):
    project.rule(
        "required_status_checks", required_status_checks=[{"context": "ci"}], strict_required_status_checks_policy=True
    )
    project.rule(
        "pull_request",
        required_approving_review_count=1,
        dismiss_stale_reviews_on_push=True,
        allowed_merge_methods=["squash"],
        require_code_owner_review=False,
        require_last_push_approval=False,
        required_review_thread_resolution=False,
    )
    assert [rule["type"] for rule in project("GET ~/rules/branches/main", user="bot")] == [
        "required_status_checks",
        "pull_request",
    ]
    project("POST ~/pulls/2/reviews", {"event": "APPROVE"})
    project.push("main", {"other": "x\n"}, onto=project.first)
    assert state(project) == "behind"
    assert project.status("PUT ~/pulls/2/update-branch", {"expected_head_sha": project.first}) == 422
    project("PUT ~/pulls/2/update-branch", {"expected_head_sha": head})
    project("POST ~/pulls/2/reviews", {"event": "APPROVE"}, "guest")
    message = project.send("PUT ~/pulls/2/merge").json()["message"]
    assert '"ci" is expected' in message and "1 approving review" in message
    project(f"POST ~/statuses/{project('GET ~/pulls/2')['head']['sha']}", {"state": "success", "context": "ci"})
    assert state(project) == "blocked"
    project("POST ~/pulls/2/reviews", {"event": "APPROVE"})
    assert state(project) == "clean"
    assert [project.status("PUT ~/pulls/2/merge", {"merge_method": method}) for method in ("merge", "squash")] == [
        405,
        200,
    ]


def test_a_writer_sees_only_a_summary_of_classic_protection(project, head):
    protection = {
        "required_status_checks": {"strict": True, "contexts": ["ci"]},
        "enforce_admins": True,
        "restrictions": None,
    }
    project(
        "PUT ~/branches/main/protection",
        protection | {"required_pull_request_reviews": {"required_approving_review_count": 0}},
    )
    assert project("GET ~/branches/main", user="bot")["protection"]["required_status_checks"]["contexts"] == ["ci"]
    assert [project.status("GET ~/branches/main/protection", user=user) for user in ("bot", "maint")] == [404, 200]
    project("POST ~/check-runs", {"name": "ci", "head_sha": head, "conclusion": "skipped"})
    project("POST ~/branches/main/protection/required_signatures")
    assert (
        project.send("PUT ~/pulls/2/merge")
        .json()["message"]
        .endswith("found\n\nCommits must have verified signatures.")
    )
    project("DELETE ~/branches/main/protection")
    project(f"POST ~/statuses/{head}", {"state": "failure"})
    assert state(project) == "unstable"
    project("PATCH /_stand-in~", {"free_plan": True})
    assert project.status("GET ~/rules/branches/main") == 403


def test_an_asynchronous_merge_is_judged_when_it_runs(project, head):
    project("PATCH /_stand-in~", {"hold_async_merges": True})
    uuid = project("PUT ~/pulls/2/merge-async", {"sha": head})["details"]["uuid"]
    assert project.status("PUT ~/pulls/2/merge-async") == 409
    project.push("topic", {"a": "a\n"})
    project("PATCH /_stand-in~", {"hold_async_merges": False})
    assert project(f"GET ~/pulls/2/merge-async/{uuid}")["status"] == "failed"
    uuid = project("PUT ~/pulls/2/merge-async")["details"]["uuid"]
    assert (
        project(f"GET ~/pulls/2/merge-async/{uuid}")["details"]["sha"]
        == project("GET ~/branches/main")["commit"]["sha"]
    )
    assert project("PUT ~/pulls/2/merge-async")["status"] == "merged"


def test_enqueued_is_not_merged(project, head):
    project.rule(
        "merge_queue",
        merge_method="SQUASH",
        grouping_strategy="ALLGREEN",
        check_response_timeout_minutes=5,
        max_entries_to_build=1,
        max_entries_to_merge=1,
        min_entries_to_merge=1,
        min_entries_to_merge_wait_minutes=0,
    )
    assert project.status("PUT ~/pulls/2/merge") == 405
    for outcome in ("eject", "merge"):
        uuid = project("PUT ~/pulls/2/merge-async", user="bot")["details"]["uuid"]
        assert (project("GET /_stand-in~/merge-queue"), project("GET ~/pulls/2")["merged"]) == ([2], False)
        project("POST /_stand-in~/merge-queue/2", {"outcome": outcome})
        assert project(f"GET ~/pulls/2/merge-async/{uuid}")["status"] == "enqueued"
    assert project("GET ~/pulls/2")["merged_by"]["login"] == "bot"
    assert project("GET ~/issues/2/events")[1]["event"] == "removed_from_merge_queue"
