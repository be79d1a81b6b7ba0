"""Triage, auto-start, the gate and CI repair."""

from tests.stories.puppet import act
from tests.stories.world import until

HANDS_OFF = {
    "triage": {"auto": True, "start": True, "addendum": True, "areas": ["cli", "docs"], "per_stranger": 4},
    "merge": {"auto_kinds": ["chore", "wiki", "test"]},
}
WORLD = {"config": HANDS_OFF}
VAGUE = act("Unclear.", decision="needs_info", questions=["Which version?"])


def awaiting_ci(world, number, **wanted):
    world.reaches(number, "Waiting for CI", phase="merge", **wanted)
    return world.pull(number)


def job(world, pull, **fields):
    steps = [{"name": "test", "conclusion": fields.get("conclusion", "failure")}]
    jobs = [{"name": "ci", "conclusion": "failure", "steps": steps} | fields]
    return world.api("POST /_stand-in~/runs", {"head_sha": pull["head"]["sha"], "jobs": jobs})["id"]


def test_a_small_clear_issue_merges_with_no_person(world):
    triage = act("A small task.", decision="ready", kind="chore", areas=["cli", "made-up"], scope="One file")
    number = world.issue("Please add a note.\r\nThanks", triage=triage)
    world.ci(awaiting_ci(world, number))
    world.reaches(number, ending="merged", agent_runs=3)
    world.shown(number)
    assert world.labels(number) == {"kind/chore", "area/cli", "agent/done"}
    assert "| Scope | One file |" in world.says(number, "## Triage")
    body = world.api(f"GET ~/issues/{number}")["body"]
    assert body.startswith("Please add a note.\r\nThanks") and "Triage addendum" in body


def test_triage_cannot_write_and_a_strangers_issue_goes_no_further(world):
    triage = act("$OUTPUT", shell="touch x 2>&1; true", decision="ready", kind="chore")
    number = world.issue(user="guest", triage=triage)
    assert "Read-only" in world.says(number, "## Triage")
    world.reaches(number, "not trusted", phase="triage")
    world.comment(number, "/run")
    world.ci(pull := world.ready(number))
    assert "author is not trusted" in world.says(pull["number"], "cannot merge unattended")


def test_a_vague_issue_gets_three_passes_and_a_stranger_has_a_daily_cap(world):
    world.api("PUT /_stand-in/users/visitor", {"permission": "read"})
    number = world.issue(user="visitor", triage=VAGUE)
    for passes in (1, 2, 3):
        world.reaches(number, agent_runs=passes, status="waiting")
        world.comment(number, f"It is version {passes}.", user="visitor")
    world.reaches(number, "after 3 passes")
    assert "It is version 2." in world.agent.prompts(number, "triage")[2]
    assert "agent/needs-info" in until("the label", lambda: world.shown(number) or world.labels(number))
    world.reaches(world.issue(user="visitor"), "not trusted")
    world.reaches(capped := world.issue(user="visitor"), "for this author is spent")
    world.settle()
    assert len(world.agent.roles(number)) == 3 and not world.agent.roles(capped) and not world.said(capped)


def test_a_duplicate_closes_only_on_an_issue_that_exists(world):
    original = world.issue(title="Crash in the frobnicator", triage=VAGUE)
    world.says(original, "Which version?")
    claims = [act("Seen before.", decision="duplicate", duplicate_of=other) for other in (9999, original)]
    number = world.issue(title="Frobnicator crash", triage=claims)
    world.reaches(number, ending="duplicate")
    assert f"#{original} Crash in the frobnicator" in world.agent.prompts(number, "triage")[0]
    assert not world.is_open(number) and len(world.said(number)) == 1


def test_the_gate_names_every_objection(world):
    number = world.issue(dev=act(files={"package.json": "{}\n", "big.txt": "line\n" * 100}))
    world.ci(pull := world.ready(number))
    notice = world.says(pull["number"], "cannot merge unattended")
    assert "adds 101 lines" in notice and "`package.json`" in notice
    world.settle()
    assert not world.is_merged(pull)


def test_a_deferred_finding_is_filed_and_starts_nothing(world):
    findings = [{"severity": "should_fix", "text": "Rename it later.", "defer": True}]
    number = world.issue(review=act("Fine.", decision="request_changes", findings=findings))
    pull = awaiting_ci(world, number)
    follow_up = world.api("GET ~/issues?per_page=1")[0]
    assert "Rename it later." in follow_up["body"]
    assert f"#{follow_up['number']}" in world.api(f"GET ~/pulls/{pull['number']}/reviews")[0]["body"]
    world.settle()
    assert not world.agent.roles(follow_up["number"])


def test_red_ci_is_run_again_once_and_then_repaired_from_its_log(world):
    number = world.issue()
    run = job(world, first := awaiting_ci(world, number), log="flaked")
    until("the re-run", lambda: world.api(f"GET ~/actions/runs/{run}")["run_attempt"] == 2)
    steps = [{"name": "test", "conclusion": "failure"}]
    failed = {"name": "ci", "conclusion": "failure", "steps": steps, "log": "error: the note is too short"}
    world.api(f"PATCH /_stand-in~/runs/{run}", {"jobs": [failed]})
    second = awaiting_ci(world, number, turn=1, agent_runs=5)
    assert "the note is too short" in world.agent.prompts(number, "fix")[0]
    assert second["head"]["sha"] != first["head"]["sha"]
    job(world, second, conclusion="success")
    world.reaches(number, ending="merged")


def test_red_ci_that_is_not_ours_costs_no_agent_run(world):
    unstarted, red_base, dco = (world.issue() for _ in range(3))
    note = {"path": ".github", "start_line": 1, "end_line": 1, "annotation_level": "failure"}
    capped = {
        "title": "",
        "summary": "",
        "annotations": [note | {"message": "The job was not started: spending limit"}],
    }
    job(world, awaiting_ci(world, unstarted), steps=[], output=capped)
    world.api(f"POST ~/statuses/{world.api.fetch('main')}", {"state": "failure", "context": "lint"})
    world.ci(pull := awaiting_ci(world, red_base), "failure", "lint")
    world.ci(awaiting_ci(world, dco), "failure", "DCO")
    for number, reason in ((unstarted, "never started"), (red_base, "base branch too"), (dco, "only a person")):
        world.reaches(number, reason, agent_runs=3, turn=0)
    world.ci(pull, "success", "lint")
    world.ci(pull)
    world.reaches(red_base, ending="merged")


def test_a_conflict_with_the_base_goes_to_the_agent_and_is_reviewed_again(world):
    number = world.issue(dev=act(files={"shared.txt": "ours\n"}), fix=act(files={"shared.txt": "both\n"}))
    awaiting_ci(world, number)
    world.push("main", {"shared.txt": "theirs\n"})
    world.ci(awaiting_ci(world, number, agent_runs=5))
    world.reaches(number, ending="merged")
    assert "shared.txt" in world.agent.prompts(number, "fix")[0] and world.file("main", "shared.txt") == "both"


def test_somebody_elses_pull_request_keeps_the_issue_from_starting(world):
    world.api.push("rival", {"rival.txt": "x\n"}, onto=world.api.fetch("main"))
    number = world.api("GET ~/issues?state=all&per_page=1")[0]["number"] + 2
    world.api("POST ~/pulls", {"title": "Mine", "head": "rival", "base": "main", "body": f"Fixes #{number}"})
    assert world.issue() == number
    world.says(number, "already closes this issue")
    world.settle()
    assert world.agent.roles(number) == ["triage"]


def test_an_investigation_closes_its_issue_with_the_report(world):
    number = world.issue("/oc investigate why it is misspelt")
    world.reaches(number, ending="investigated")
    assert "It is misspelt in greeting.txt." in world.says(number, "Investigation report")
    assert not world.is_open(number) and world.agent.roles(number) == ["investigate"]


def test_peoples_own_pull_requests_are_reviewed_and_fixed_but_never_merged(world):
    world.api.push("theirs", {"theirs.txt": "a\n"}, onto=world.api.fetch("main"))
    pull = world.api("POST ~/pulls", {"title": "Theirs", "head": "theirs", "base": "main"})
    number = pull["number"]
    world.comment(number, "/run")
    world.says(number, "`/oc review`")
    world.comment(number, "/oc review")
    world.reaches(number, job="review", status="finished")
    assert "theirs.txt" in world.agent.prompts(number, "review")[0]
    world.comment(number, "/oc fix add the note")
    world.reaches(number, job="change", status="finished")
    assert world.file("theirs", f"notes/{number}.txt") and world.file("theirs", "theirs.txt") == "a"
    world.comment(number, "/merge")
    world.says(number, "only pull requests that I opened")


def test_a_forks_pull_request_is_reviewed_but_never_pushed_to_or_adopted(world):
    world.api("POST ~/forks", user="guest")
    number = world.issue(triage=VAGUE)
    branch, fork = f"towline/issue-{number}", {"user": "guest", "repo": "guest/widgets"}
    world.api.push(branch, {"forked.txt": "x\n"}, onto=world.api.fetch("main"), **fork)
    theirs = world.api("POST ~/pulls", {"title": "Fork", "head": f"guest:{branch}", "base": "main"}, "guest")["number"]
    world.comment(number, "/run")
    world.comment(theirs, "/oc fix it")
    world.says(theirs, "fork")
    world.comment(theirs, "/oc review")
    world.reaches(theirs, job="review", status="finished")
    assert "forked.txt" in world.agent.prompts(theirs, "review")[0]
    assert world.pull(number)["number"] != theirs


def test_a_fix_that_no_test_shows_goes_back_once_and_then_needs_a_person(world):
    number = world.issue(triage=act("A bug.", decision="ready", kind="bug"))
    world.label(number, "auto-merge")
    pull = world.ready(number)
    assert world.agent.roles(number) == ["triage", "dev", "fix", "review"]
    assert "not demonstrated" in pull["body"]


def test_a_repair_that_weakens_a_test_cannot_merge_unattended(world):
    number = world.issue(fix=act(files={"tests/exists.sh": "true\n"}))
    world.label(number, "auto-merge")
    world.ci(awaiting_ci(world, number), "failure")
    world.ci(pull := world.ready(number, turn=1))
    assert "tests/exists.sh" in pull["body"] and "cannot merge unattended" in pull["body"]
    assert "tests/exists.sh" in world.agent.prompts(number, "review")[1].partition("What Towline measured")[2]
    world.settle()
    assert not world.is_merged(pull)
