"""How GitHub's check runs, statuses and workflow runs add up."""

import httpx2
import pytest

from tests.forge.scripted import REPO, SHA, TOKEN, Scripted, error, in_turn, pull, redirect
from towline.errors import Refusal
from towline.forge.downloads import LOG_END

pytestmark = pytest.mark.anyio

CHECK_RUNS, RUNS = f"{REPO}/commits/{SHA}/check-runs", f"{REPO}/actions/runs"
NO_ACCESS = error(403, "Resource not accessible by personal access token")


def job(job_id, name, conclusion, suite=1):
    status = "completed" if conclusion else "queued"
    return {"id": job_id, "name": name, "status": status, "conclusion": conclusion, "check_suite": {"id": suite}}


def run(run_id, conclusion, workflow=1):
    row = {"id": run_id, "check_suite_id": run_id, "workflow_id": workflow, "event": "pull_request"}
    status = "completed" if conclusion else "in_progress"
    return row | {"status": status, "conclusion": conclusion, "path": f".github/workflows/w{workflow}.yml"}


def play(api, jobs=(), runs=(), statuses=()):
    rows = [{"id": n, "context": name, "state": state} for n, (name, state) in enumerate(statuses)]
    api.routes |= {
        CHECK_RUNS: {"check_runs": jobs},
        RUNS: {"workflow_runs": runs},
        f"{REPO}/commits/{SHA}/status": {"statuses": rows},
    }


async def states(forge):
    return {check.name.removesuffix(".yml (workflow)"): check.state for check in await forge.checks(SHA)}


CASES = {
    "an unknown word is a failure": (
        {"jobs": [job(1, "a", "stale"), job(2, "b", "success") | {"status": "odd"}], "statuses": [("c", "odd")]},
        {"a": "failed", "b": "failed", "c": "failed"},
    ),
    "a check and a status of one name must both pass": (
        {"jobs": [job(1, "tests", "success")], "statuses": [("tests", "pending")]},
        {"tests": "pending"},
    ),
    "two workflows with a job of one name must both pass": (
        {
            "jobs": [job(1, "t", "failure"), job(2, "t", "success", 2)],
            "runs": [run(1, "failure"), run(2, "success", 2)],
        },
        {"t": "failed", "w1": "skipped", "w2": "skipped"},
    ),
    "a run with jobs still to make is pending": (
        {"jobs": [job(1, "lint", "success")], "runs": [run(1, None)]},
        {"lint": "passed", "w1": "pending"},
    ),
    "a run that could not start has failed": ({"runs": [run(1, "startup_failure")]}, {"w1": "failed"}),
    "a later run of a workflow replaces the earlier": (
        {
            "jobs": [job(1, "title", "failure"), job(2, "unexpanded", "cancelled"), job(3, "title", "success", 2)],
            "runs": [run(2, "success"), run(1, "cancelled")],
        },
        {"title": "passed", "unexpanded": "skipped", "w1": "skipped"},
    ),
    "a later run that skips a job leaves its failure standing": (
        {"jobs": [job(1, "t", "failure"), job(2, "t", "skipped", 2)], "runs": [run(2, "success"), run(1, "failure")]},
        {"t": "failed", "w1": "skipped"},
    ),
}


@pytest.mark.parametrize("case", CASES)
async def test_checks_add_up(api, forge, case):
    given, expected = CASES[case]
    play(api, **given)
    assert await states(forge) == expected


async def test_under_actions_towlines_own_job_is_no_check():
    api = Scripted({"GITHUB_TOKEN": TOKEN, "GITHUB_WORKFLOW_REF": "Acme/Widgets/.github/workflows/w2.yml@refs/heads/x"})
    play(api, [job(1, "tests", "success"), job(2, "towline", None, 2)], [run(1, "success"), run(2, None, 2)])
    assert await states(api.open()) == {"tests": "passed", "w1": "skipped"}


async def test_without_the_checks_api_a_check_out_of_sight_blocks_the_merge(api, forge):
    play(api)
    api.routes[f"{REPO}/pulls/2"] = pull(2, mergeable=True, mergeable_state="unstable")
    assert (await forge.pull(2)).mergeability == "clean"
    api.routes[CHECK_RUNS] = NO_ACCESS
    await forge.checks(SHA)
    assert (await forge.pull(2)).mergeability == "blocked"


@pytest.mark.parametrize(
    "refused", [{CHECK_RUNS: NO_ACCESS, RUNS: NO_ACCESS}, {CHECK_RUNS: error(403, "Your IP address is not allowed")}]
)
async def test_ci_that_cannot_be_read_is_never_taken_for_no_ci(api, forge, refused):
    play(api, statuses=[("lint", "success")])
    api.routes |= refused
    with pytest.raises(Refusal):
        await forge.checks(SHA)
    play(api, [job(1, "tests", "failure")])
    assert await states(forge) == {"tests": "failed"}


@pytest.fixture
def failing(api):
    play(api, [job(1, "tests", "failure")], [run(1, "failure")])
    api.routes |= {
        f"{REPO}/check-runs/1": {"output": {}},
        f"{REPO}/check-runs/1/annotations": [{"path": "a.py", "start_line": 3, "message": "Broken"}],
        f"{REPO}/actions/jobs/1/logs": redirect("https://storage.test/log?signature=CANARY"),
    }


async def test_a_long_log_is_fetched_without_the_token_and_cut_to_its_useful_end(api, forge, failing):
    async def log():
        for _ in range(100):
            yield b"2027-01-02T03:04:05.6789012Z chatter\r\n" * 3000
        yield b"2027-01-02T03:04:06.0Z \x1b[31mAssertionError\x1b[0m \xff\n##[error]Exit code 1.\n"
        yield b"Post job cleanup.\n" * 5000

    api.routes["https://storage.test/log"] = httpx2.Response(200, content=log())
    failure = await forge.explain(SHA, (await forge.checks(SHA))[0])
    assert failure.log.startswith("chatter\n") and len(failure.log) < LOG_END + 100
    assert failure.log.endswith("chatter\nAssertionError \ufffd\n##[error]Exit code 1.\n\na.py:3: notice: Broken")
    assert [request.headers.get("authorization") for request in api.requests if request.url.host == "storage.test"] == [
        None
    ]


async def test_a_log_out_of_reach_leaves_the_annotations(api, forge, failing):
    api.routes["https://storage.test/log"] = httpx2.ConnectError("no route")
    failure = await forge.explain(SHA, (await forge.checks(SHA))[0])
    assert (failure.log, failure.started) == ("a.py:3: notice: Broken", True)


async def test_a_run_that_waits_for_approval_never_started(api, forge):
    play(api, runs=[run(1, "action_required")])
    failure = await forge.explain(SHA, (await forge.checks(SHA))[0])
    assert (failure.started, failure.can_rerun) == (False, False)


async def test_jobs_are_listed_again_only_after_a_run_has_newly_finished():
    api = Scripted()
    play(api, runs=[run(1, "success")])
    early, late = [job(1, "lint", "success")], [job(1, "lint", "success"), job(2, "tests", "failure")]
    api.routes[CHECK_RUNS] = in_turn({"check_runs": early}, {"check_runs": late})
    forge = api.open()
    assert (await states(forge))["tests"] == "failed"
    api.requests.clear()
    assert (await states(forge))["tests"] == "failed"
    assert [request.url.path for request in api.requests].count(CHECK_RUNS) == 1
