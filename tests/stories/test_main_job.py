"""From `/run` to the merge."""

from tests.stories.puppet import MENDED, Act, Held, act
from tests.stories.world import until


def test_an_issue_becomes_a_merged_pull_request(world):
    number = world.run(dev=act("Corrected the greeting.", MENDED, decision="done", title="Correct the greeting"))
    pull = world.ready(number, agent_runs=2, round=1, turn=0)
    assert pull["title"] == "Correct the greeting"
    for part in ("Corrected the greeting.", "`sh check.sh` | ✅ passed", pull["head"]["sha"], f"Closes #{number}"):
        assert part in pull["body"]
    assert "Waiting for approval" in world.shown(number)
    assert [person["login"] for person in world.pull(number)["requested_reviewers"]] == ["maint"]
    assert len(world.api(f"GET ~/pulls/{pull['number']}/reviews")) == 1

    world.land(number)
    assert world.file("main", "greeting.txt") == "hello"
    assert world.api.status(f"GET ~/branches/towline%2Fissue-{number}") == 404
    assert "Finished" in world.shown(number)
    assert not world.is_open(number) and world.labels(number) == {"agent/done"}
    assert len(world.said(number)) == 1 and len(world.pulls(number)) == 1


def test_a_strangers_command_gets_nothing(world):
    number = world.issue(user="guest")
    world.comment(number, "/run", user="guest")
    world.comment(number, "/oc nonsense --what", user="guest")
    world.settle()
    assert not world.said(number, status=True) and not world.ticket(number)


def test_a_failing_check_goes_back_to_the_agent_and_is_never_pushed(world):
    fix = Held(act("Mended.", shell="rm tests/new.sh && echo x > mended.txt"))
    number = world.run(dev=act(files={"tests/new.sh": "echo the widget is bent; exit 1\n"}), fix=fix)
    fix.wait()
    assert "the widget is bent" in world.agent.prompts(number, "fix")[0]
    assert world.api.status(f"GET ~/branches/towline%2Fissue-{number}") == 404
    fix.release()
    world.ready(number, turn=1)


def test_no_change_means_no_pull_request_and_run_tries_again(world):
    number = world.run(dev=[act("It is right as it is."), None])
    assert "It is right as it is." in world.says(number, "no change")
    assert world.ticket(number)["status"] == "blocked" and world.is_open(number) and not world.pulls(number)
    world.comment(number, "It belongs in notes/.\n")
    world.comment(number, "/run")
    world.ready(number)
    assert world.agent.roles(number) == ["dev", "dev", "review"]
    assert "It belongs in notes/." in world.agent.prompts(number, "dev")[1]


def test_three_failed_attempts_fail_the_phase_and_keep_the_work(world):
    broken = Act(shell="echo kept > kept.txt", exit=3)
    number = world.run(dev=[broken, broken, broken, act("Finished.")])
    assert "`dev`" in world.says(number, "phase failed")
    world.reaches(number, phase="dev", status="failed", agent_runs=3)
    world.comment(number, "/run")
    assert world.file(world.ready(number)["head"]["ref"], "kept.txt") == "kept"


def test_requested_changes_go_to_a_fix_until_the_turns_are_used_up(world):
    number = world.issue()
    findings = [
        {"severity": "must_fix", "text": "On the diff.", "path": f"notes/{number}.txt", "line": 1},
        {"severity": "nit", "text": "Off the diff.", "path": "greeting.txt", "line": 90},
    ]
    world.agent.script(number, review=act("Not yet.", decision="request_changes", findings=findings))
    world.comment(number, "/run --turns 1")
    ticket = world.reaches(number, "limit of 1 turns", phase="review", status="failed")
    assert world.agent.roles(number) == ["dev", "review", "fix", "review"]
    assert "On the diff." in world.agent.prompts(number, "review")[1]
    first, _ = world.api(f"GET ~/pulls/{ticket['pr']}/reviews")
    assert "Off the diff." in first["body"] and "On the diff." not in first["body"]
    assert "On the diff." in world.api(f"GET ~/pulls/{ticket['pr']}/comments")[0]["body"]


def test_a_change_to_ci_is_pushed_only_once_that_commit_is_allowed(world):
    number = world.run(dev=act(files={".github/workflows/ci.yml": "on: push\n"}))
    question = world.says(number, "changes CI definitions")
    code = question.partition("/allow ")[2][:7]
    assert "+on: push" in question
    world.comment(number, f"/allow {code}", user="guest")
    world.comment(number, "sure")
    world.comment(number, "/allow 0000000")
    world.says(number, "No request with that ID")
    assert world.api.status(f"GET ~/branches/towline%2Fissue-{number}") == 404
    world.comment(number, f"/allow {code}")
    until("the pull request", lambda: world.pulls(number))


def test_a_persons_commit_is_kept_verified_and_needs_its_own_approval(world):
    number = world.run()
    pull = world.ready(number)
    world.review(pull)
    theirs = world.push(pull["head"]["ref"], {f"theirs-{number}.txt": "mine\n"})
    world.ci(world.ready(number, head=theirs))
    world.settle()
    assert not world.is_merged(pull) and world.agent.roles(number) == ["dev", "review", "review"]
    world.comment(pull["number"], "LGTM,  merge!\r\n")
    world.reaches(number, ending="merged")
    assert world.file("main", f"theirs-{number}.txt") == "mine"


def test_a_deleted_status_comment_comes_back(world):
    number = world.run()
    world.ready(number)
    world.shown(number)
    (status,) = [c for c in world.api(f"GET ~/issues/{number}/comments") if "-status -->" in c["body"]]
    world.api(f"DELETE ~/issues/comments/{status['id']}")
    until("the status comment", lambda: world.said(number, status=True))


def test_reset_starts_over_on_the_same_pull_request_without_force(world):
    number = world.run(dev=[act(files={"wrong.txt": "no\n"}), None])
    first = world.ready(number)
    world.comment(number, "/run")
    world.says(number, "on this already")
    world.comment(number, "/run --reset")
    second = world.ready(number, round=2)
    assert second["number"] == first["number"]
    assert [file["filename"] for file in world.api(f"GET ~/pulls/{second['number']}/files")] == [f"notes/{number}.txt"]
    world.api.git("merge-base", "--is-ancestor", first["head"]["sha"], world.api.fetch(second["head"]["ref"]))


def test_run_on_a_finished_ticket_starts_a_new_pull_request(world):
    number = world.run(dev=[None, act(files={"again.txt": "again\n"})])
    first = world.land(number)
    world.api(f"PATCH ~/issues/{number}", {"state": "open"})
    world.comment(number, "/run")
    assert world.ready(number)["number"] != first["number"]
