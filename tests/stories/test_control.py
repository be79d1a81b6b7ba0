"""What an operator does to a running daemon."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.console import as_json, towline
from tests.stories.puppet import Act, Held, act
from tests.stories.world import until

NOTICE = """
import json, os, sys
with open(sys.argv[1], "a") as file:
    print(json.dumps({name: value for name, value in os.environ.items() if "TOWLINE" in name}), file=file)
"""
FAILING = act(files={"tests/new.sh": "echo the widget is bent; exit 1\n"})


@pytest.fixture(scope="module")
def world(shared_world):
    world = shared_world()
    world.configure({"notice": [sys.executable, "-S", "-c", NOTICE, str(world.dir / "notices")]})
    world.before_start = world.run()
    return world


@pytest.fixture(autouse=True)
def at_home(world, monkeypatch):
    monkeypatch.delenv("TOWLINE_DATABASE_URL", raising=False)
    monkeypatch.setenv("TOWLINE_HOME", world.env["TOWLINE_HOME"])
    monkeypatch.setenv("TOWLINE_TOKEN", world.env["TOWLINE_TOKEN"])
    monkeypatch.chdir(world.dir)
    if world.daemon is None or world.daemon.poll() is not None:
        world.start()


def events(number):
    return [entry["event"] for entry in as_json("show", number)["history"]]


def workspaces(world, number):
    return world.dir / f"state/repos/acme/widgets/tickets/{number}"


def test_a_failed_check_gives_notice_and_retry_runs_only_the_checks_again(world):
    number = world.run("/run --turns 1", title="$(touch x) `y`", dev=FAILING, fix=FAILING)
    world.reaches(number, status="failed", phase="verify")
    notices = world.dir / "notices"
    notice = json.loads(until("the notice", lambda: notices.exists() and notices.read_text()).splitlines()[-1])
    assert (notice["TOWLINE_KEY"], notice["TOWLINE_TITLE"]) == (f"acme/widgets#{number}", "$(touch x) `y`")
    assert "still fails" in notice["TOWLINE_REASON"] and "TOWLINE_TOKEN" not in notice
    assert "the widget is bent" in towline("logs", number) and "the widget is bent" in towline("show", number)

    towline("restartworkflow", number)
    until("the checks to fail again", lambda: events(number).count("Proof") == 3)
    assert world.ticket(number)["status"] == "failed" and not world.pulls(number)

    next(workspaces(world, number).glob("workspace-0/**/tests/new.sh")).write_text("true\n")
    towline("retry", f"{world.url}/ACME/widgets/issues/{number}")
    pull = world.ready(number)
    assert world.agent.roles(number) == ["dev", "fix", "review"]
    assert "has not stalled" in towline("retry", pull["number"], code=1)
    assert "Waiting for CI" in towline("show", pull["number"])


def test_restartworkflow_continues_once_and_retry_can_start_a_new_session(world):
    held = Held(Act(exit=1))
    number = world.run(dev=[*[Act(exit=1)] * 3, held, None])
    world.reaches(number, status="failed")
    session = as_json("show", number)["session"]
    towline("restartworkflow", number)
    held.wait()
    assert "has not stalled" in towline("restartworkflow", number, code=1)
    held.release()
    world.reaches(number, status="failed")
    assert world.agent.roles(number) == ["dev"] * 4 and as_json("show", number)["session"] == session
    towline("retry", number, "--restart-session")
    world.ready(number)
    assert as_json("show", number)["session"] != session


def test_no_order_clears_an_open_question(world):
    number = world.run(dev=act("Which?", decision="ask", questions=["Which word?"]))
    world.says(number, "Which word?")
    assert all("open question" in towline(name, number, code=1) for name in ("retry", "restartworkflow"))
    assert "Which word?" in towline("show", number)


def test_no_stop_is_taken_during_a_push(world):
    fault = world.api("POST /_stand-in/faults", {"kind": "hold", "method": "POST", "path": "/pulls$"})["id"]
    number = world.run()
    world.reaches(number, phase="publish", status="running")
    assert all("push is under way" in towline(name, number, code=1) for name in ("close", "cancelround"))
    world.api(f"DELETE /_stand-in/faults/{fault}")
    world.ready(number)


def test_after_a_cancelled_round_work_and_merge_start_from_the_published_commit(world):
    stray = act(files={"stray.txt": "x\n", "tests/new.sh": "exit 1\n"})
    number = world.run(fix=[stray, first := Held(), None, second := Held()])
    pull = world.ready(number)
    world.review(pull, "REQUEST_CHANGES", body="Once more.", user="second")
    first.wait()
    towline("cancelround", number)
    world.reaches(number, status="watching")
    assert "cancelled already" in towline("cancelround", number, code=1)
    first.release()

    world.comment(pull["number"], "/oc fix the wording")
    revised = world.ready(number, round=3)
    assert revised["number"] == pull["number"]
    assert [file["filename"] for file in world.api(f"GET ~/pulls/{pull['number']}/files")] == [f"notes/{number}.txt"]
    assert list(workspaces(world, number).glob("workspace-0/**/stray.txt"))

    world.comment(pull["number"], "/oc fix it again")
    second.wait()
    towline("cancelround", number)
    world.reaches(number, status="watching")
    second.release()
    world.ci(revised)
    world.review(revised, user="second")
    assert world.reaches(number, ending="merged")["head"] == revised["head"]["sha"]


def test_a_close_outlasts_a_crash_and_resumetracking_skips_what_was_said_meanwhile(world):
    number = world.run(dev=[dev := Held(), None])
    dev.wait()
    towline("close", number)
    world.crash()
    assert as_json("list")["repositories"][0]["state"] == "not_running"
    assert "not running" in towline("retry", number, code=1)
    world.comment(number, "/run")
    world.start().reaches(number, status="closed")
    dev.release()
    towline("scan", "--repo", "Acme/Widgets")
    assert "resumetracking" in towline("retry", number, code=1)
    assert world.is_open(number)

    world.api(f"PATCH ~/issues/{number}", {"state": "closed"})
    assert "not open" in towline("resumetracking", number, code=1)
    world.api(f"PATCH ~/issues/{number}", {"state": "open"})
    assert "watching" in towline("resumetracking", number)
    world.settle()
    assert world.agent.roles(number) == ["dev"] and not world.pulls(number)
    world.comment(number, "/run")
    world.ready(number)


def test_only_scan_since_takes_up_a_request_from_before_the_first_start(world):
    towline("scan")
    assert not world.ticket(world.before_start)
    for _ in range(2):
        towline("scan", "--since", "2020-01-01")
        world.ready(world.before_start, round=1, agent_runs=2)


def test_a_broken_file_keeps_the_last_good_settings_and_shows_the_error(world):
    def repository():
        return as_json("list")["repositories"][0]

    (world.dir / "towline.toml").write_text("mentoin = 1\n")
    until("the error", lambda: "unknown key mentoin" in repository()["reason"])
    assert repository()["state"] == "error" and "last good settings" in towline("status")
    number = world.run("@bot add the note")
    world.configure({"budget": {"day_usd": 7.5}})
    world.ready(number)
    until("the new budget", lambda: repository()["spend"]["day_usd"] == 7.5)
    assert as_json("status")["healthy"]


def test_solve_hands_the_issue_to_the_running_daemon(world):
    number = world.issue()
    shown = towline("solve", f"{world.url}/Acme/Widgets/issues/{number}#issuecomment-1")
    pull = world.pull(number)
    assert "Added the note." in shown and "Waiting for approval" in shown and pull["html_url"] in shown
    assert "Waiting for approval" in towline("solve", pull["number"])
    assert world.agent.roles(number) == ["dev", "review"]
    assert "no issue" in towline("solve", 9999, code=1)
    assert "does not serve" in towline("solve", "acme/gears#1", code=1)
    assert "no change" in towline("solve", world.issue(dev=act("It is right as it is.")), code=1)
    assert towline("web", "--no-open").startswith(f"http://127.0.0.1:{world.port}/sign-in?code=")


def test_solve_opens_an_issue_and_waits_for_its_merge(world, tmp_path):
    number = world.issue() + 1
    with ThreadPoolExecutor() as maintainer:
        maintainer.submit(world.land, number)
        shown = towline("solve", "--new", "Add a note \r\nA short one.")
    assert shown.index("/pull/") < shown.index("Merged")
    assert world.api(f"GET ~/issues/{number}")["title"] == "Add a note"
    (other := tmp_path / "gears.toml").write_text(f'repo = "acme/gears"\nforge.api_url = "{world.url}"')
    assert "does not serve" in towline("solve", "--new", "Add a gear", "--config", other, code=1)


def test_solve_starts_its_own_engine_from_the_registered_settings(world, tmp_path, monkeypatch):
    assert world.stop() == 0
    number = world.issue()
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(world, "dir", tmp_path)
        assert "Waiting for approval" in world.cli("solve", f"{world.url}/acme/widgets/issues/{number}")
    assert "Waiting for approval" in world.shown(number)
