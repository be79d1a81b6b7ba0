def test_the_combined_status_is_pending_when_empty_and_takes_each_contexts_latest(project):
    def combined():
        reply = project("GET ~/commits/main/status")
        return reply["state"], reply["total_count"]

    assert combined() == ("pending", 0)
    project(f"POST ~/statuses/{project.first}", {"state": "error", "context": "ci"})
    assert combined() == ("failure", 1)
    project(f"POST ~/statuses/{project.first}", {"state": "success", "context": "CI"})
    assert combined() == ("success", 1)
    assert len(project("GET ~/commits/main/statuses")) == 2
    assert project.status(f"POST ~/statuses/{'1' * 40}", {"state": "success"}) == 422


def test_check_runs_are_updated_superseded_and_closed_to_fine_grained_tokens(project):
    start = {"name": "lint", "head_sha": project.first}
    check = project("POST ~/check-runs", start)["id"]
    assert project.status(f"PATCH ~/check-runs/{check}", {"status": "completed"}) == 422
    note = {"path": "a.py", "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": "Unused"}
    project(
        f"PATCH ~/check-runs/{check}",
        {"conclusion": "stale", "output": {"title": "t", "summary": "s", "annotations": [note]}},
    )
    assert project(f"GET ~/check-runs/{check}")["status"] == "completed"
    assert project(f"GET ~/check-runs/{check}/annotations")[0]["message"] == "Unused"
    project("POST ~/check-runs", start)
    assert [project(f"GET ~/commits/main/check-runs?filter={kind}")["total_count"] for kind in ("latest", "all")] == [
        1,
        2,
    ]
    assert [project.status(f"POST ~/check-runs/{check}/rerequest", user=user) for user in ("bot", "maint")] == [
        403,
        201,
    ]
    fine = [project.status(f"GET ~/commits/main/{what}", token="standin-fine-bot") for what in ("check-runs", "status")]
    assert fine == [403, 200]


def test_a_failed_job_has_a_log_and_can_be_run_again(project):
    head = project.propose()["head"]["sha"]
    failed = {
        "name": "test",
        "conclusion": "failure",
        "log": "1 failed",
        "steps": [{"name": "pytest", "conclusion": "failure"}],
    }
    run = project(
        "POST /_stand-in~/runs", {"head_sha": head, "jobs": [failed, {"name": "lint", "conclusion": "success"}]}
    )
    job = project("GET ~/commits/topic/check-runs?check_name=test")["check_runs"][0]["id"]
    assert (run["conclusion"], project(f"GET ~/actions/jobs/{job}")["steps"][0]["name"]) == ("failure", "pytest")
    assert project.http.get(project.send(f"GET ~/actions/jobs/{job}/logs").headers["Location"]).text == "1 failed"
    assert [project.status(f"POST ~/actions/runs/{run['id']}/rerun-failed-jobs") for _ in range(2)] == [201, 403]
    jobs = project(f"GET ~/actions/runs/{run['id']}/jobs")["jobs"]
    assert [(job["name"], job["status"], job["run_attempt"]) for job in jobs] == [
        ("test", "queued", 2),
        ("lint", "completed", 1),
    ]
    project(f"PATCH /_stand-in~/runs/{run['id']}", {"jobs": [{"name": "test", "conclusion": "success"}]})
    (listed,) = project(f"GET ~/actions/runs?head_sha={head}")["workflow_runs"]
    assert (listed["conclusion"], listed["pull_requests"][0]["number"]) == ("success", 1)


def test_a_run_that_could_not_start_has_no_jobs(project):
    run = project("POST /_stand-in~/runs", {"head_sha": "main", "conclusion": "startup_failure"})["id"]
    assert project(f"GET ~/actions/runs/{run}")["status"] == "completed"
    assert project("GET ~/commits/main/check-runs")["total_count"] == 0
