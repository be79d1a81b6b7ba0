"""`run --once`, on a home of its own and on runners that keep nothing."""

import re
import subprocess

import pytest

from tests.parts import need
from tests.stories.actions import Actions, boots_for
from tests.stories.puppet import Act, Held, act
from tests.stories.world import until
from towline.engine.serverless import workflow
from towline.engine.serverless.ref import REF
from towline.settings.model import Settings

HANDS_OFF = {"triage": {"auto": True, "start": True}}
CLAUDE = {"agent": {"driver": "acp", "preset": "claude"}}
PLAIN = workflow.text(Settings(mention="@bot"))


@pytest.mark.parametrize("more", [{}, HANDS_OFF | CLAUDE | {"mention": "@bot", "authors": ["ann"]}])
def test_the_workflow_passes_actionlint_and_runs_no_event_text(more):
    text = workflow.text(Settings.model_validate(more))
    done = subprocess.run([need("actionlint"), "-"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    assert "ANTHROPIC_API_KEY" in text and ("OPENAI_API_KEY" in text) == (not more)
    assert ("claude-agent-acp@" in text) == ("setup-node" in text) == bool(more)
    assert text.count("${{ github.event") == 1 and "ref: ${{ github.event.repository.default_branch }}" in text


def comment(body, *labels, sender="User", association="MEMBER", reporter=2):
    issue = {"labels": [{"name": name} for name in labels], "user": {"id": reporter}}
    said = {"body": body, "author_association": association, "user": {"login": "Ann"}}
    return "issue_comment", {"action": "created", "comment": said, "issue": issue, "sender": {"type": sender, "id": 1}}


def issue(action, body, *labels, association="MEMBER"):
    found = {"body": body, "labels": [{"name": name} for name in labels], "author_association": association}
    return "issues", {"action": action, "issue": found | {"user": {"id": 1}}, "sender": {"id": 1}}


def review(repo, association="MEMBER"):
    pull = {"head": {"ref": "towline/issue-1", "repo": {"full_name": repo}}}
    said = {"body": None, "author_association": association}
    return "pull_request_review", {"action": "submitted", "review": said, "pull_request": pull}


def workflow_run(name):
    run = {"name": name, "head_repository": {"full_name": "acme/widgets"}}
    return "workflow_run", {"action": "completed", "workflow_run": run}


@pytest.mark.parametrize(
    ("event", "boots"),
    [
        (comment("/RUN"), True),
        (comment("Could you, @Bot?"), True),
        (comment("The blue one.", "agent/needs-info"), True),
        (comment("Me too"), False),
        (comment("Thanks!", "agent/done"), False),
        (comment("/run", sender="Bot"), False),
        (comment("<!-- towline:1 -->\n`/run` starts again", "agent/blocked"), False),
        (comment("Agreed.\r\n/oc fix it"), True),
        (comment("See /var/log and https://github.com/acme/widgets/issues/1"), False),
        (comment("Red: https://github.com/octocat/widgets/actions/runs/1"), False),
        (comment("/run", association="NONE"), False),
        (comment("@bot me too", "agent/needs-info", association="NONE"), False),
        (comment("The blue one.", "agent/needs-info", association="NONE", reporter=1), True),
        (comment("Any news?", "agent/in-progress", association="NONE", reporter=1), False),
        (issue("opened", None), False),
        (issue("opened", "@bot fix"), True),
        (issue("opened", "@bot fix", association="NONE"), False),
        (issue("edited", "More", "agent/in-progress"), True),
        (issue("edited", "More", "agent/in-progress", association="NONE"), False),
        (issue("closed", "", "agent/in-progress", association="NONE"), True),
        (review("acme/widgets", association="NONE"), False),
        (("status", {"state": "success", "branches": [{"name": "main"}]}), False),
        (("status", {"state": "pending", "branches": [{"name": "towline/issue-1"}]}), False),
        (review("acme/widgets"), True),
        (review("guest/widgets"), False),
        (workflow_run("CI"), True),
        (workflow_run("Towline"), False),
        (("schedule", {}), True),
    ],
)
def test_events_that_cannot_matter_boot_no_runner(event, boots):
    assert boots_for(PLAIN, *event) == boots


def test_authors_replace_githubs_guess_at_who_is_a_member():
    listed, unlisted = (workflow.text(Settings(authors=(login,))) for login in ("ann", "anne"))
    assert boots_for(listed, *comment("/run", association="NONE")) and not boots_for(unlisted, *comment("/run"))


def test_once_works_on_the_local_home_and_waits_for_a_retry(new_world):
    world = new_world()
    world.cli("run", "--once")
    number = world.run(dev=[Act(exit=1), None])
    world.cli("run", "--once")
    assert world.agent.roles(number) == ["dev", "dev", "review"]
    assert (world.ticket(number)["phase"], world.ticket(number)["unshown"]) == ("human_review", 0)
    assert not world.api.git("ls-remote", world.api.remote(), REF)
    assert workflow.SECRET in world.cli("run", "--once", code=2, GITHUB_ACTIONS="true")


def test_an_issue_is_merged_in_five_boots_and_forged_state_is_refused(new_world):
    world = new_world(config=HANDS_OFF)
    actions, number = Actions(world), world.issue()
    actions.replay()
    (pull,) = world.pulls(number)
    world.ci(pull, "pending")
    world.ci(pull)
    actions.replay()
    assert not world.is_merged(pull)
    world.review(pull, user="second")
    actions.replay()
    assert world.is_merged(pull) and not world.is_open(number) and "agent/done" in world.labels(number)
    assert len(actions.booted) <= 5, actions.booted
    assert world.agent.roles(number) == ["triage", "dev", "review"] and actions.ticket(number)["agent_runs"] == 3

    # An earlier state, with the signature that it had, on top of the newest.
    head = world.api.fetch(REF)
    message = world.api.git("log", "-1", "--format=%B", f"{head}~3")
    forged = world.api.git("commit-tree", f"{head}~3^{{tree}}", "-p", head, "-m", message)
    world.api.git("push", world.api.remote(), f"{forged}:{REF}")
    world.issue()
    writes = len(world.writes())
    actions.finish(actions.start(), code=1)
    assert "is not signed with TOWLINE_STATE_SECRET" in world.log()
    assert len(world.writes()) == writes and world.api.fetch(REF) == forged


def test_work_outlives_a_killed_runner_and_racing_runners_do_it_once(new_world):
    world = new_world(config={"work": {"setup": [["touch", "installed"]]}})
    actions = Actions(world)

    def asks(text):
        return act("I began.", {"draft.txt": text}, decision="ask", questions=["Which colour?"])

    goes_on = Held(act("Done.", shell="test -f installed && echo blue >> draft.txt"))
    leaky = world.run(dev=[asks("standin-token-bot\n"), act("Began again.", {"new.txt": "x"}, "! test -f draft.txt")])
    number = world.run(dev=[first := Held(asks("begun\n")), goes_on])
    fault = world.api.fault("hold_reply", method="POST", path=f"/issues/{number}/comments", body="Which colour")
    runner = actions.start(actions.events()[0])
    world.says(leaky, "Which colour?")
    first.release()
    assert world.api(f"GET /_stand-in/faults/{fault}?hits=1")["hits"] == 1
    runner.kill()
    runner.wait()
    world.api("DELETE /_stand-in/faults")
    files = actions.state({"turn.json": b'{"until": 1}'})
    assert files[f"{number}.pack"] and not files[f"{leaky}.pack"] and b"secret" in files[f"{leaky}.json"]

    for each in (leaky, number):
        world.comment(each, "Blue.")
    racers = [actions.start(), actions.start()]
    goes_on.wait()
    until("one runner to wait", lambda: "waiting for another run" in world.log())
    goes_on.release()
    for racer in racers:
        actions.finish(racer)
    assert world.file(f"towline/issue-{number}", "draft.txt") == "begun\nblue"
    assert sum("Which colour?" in body for body in world.said(number)) == 1
    for each in (leaky, number):
        assert world.agent.roles(each) == ["dev", "dev", "review"] and len(world.pulls(each)) == 1
    assert sorted(actions.state()) == ["store.jsonl", "turn.json"]


def test_a_cancelled_run_gives_up_its_turn_and_the_next_verifies_its_work(new_world):
    world = new_world(config={"work": {"checks": [["sh", "hold.sh"]]}}, files={"hold.sh": 'sleep "$HOLD"\n'})
    world.configure({"sandbox": {"env": ["HOLD"]}})
    actions, number = Actions(world), world.run()
    runner = actions.start(actions.events()[0], HOLD="600")
    log = world.dir / f"runner-0/repos/acme/widgets/tickets/{number}/activity.log"
    until("the check", lambda: log.exists() and "$ sh hold.sh" in log.read_text())
    runner.terminate()
    actions.finish(runner)
    actions.finish(actions.start(HOLD="0"))
    assert "waiting for another run" not in world.log()
    assert world.agent.roles(number) == ["dev", "review"]
    assert world.file(f"towline/issue-{number}", f"notes/{number}.txt") == "first"


def test_a_verified_commit_waits_in_the_ref_for_a_persons_word(new_world):
    world = new_world(config={"work": {"wiki": True}})
    world.api.git("checkout", "--orphan", "wiki")
    world.api.push("master", {"Home.md": "Welcome\n"}, repo="acme/widgets.wiki")
    actions = Actions(world)
    ci = world.run(dev=act(files={".github/workflows/ci.yml": "on: push\n"}))
    wiki = world.run("/oc wiki describe it", dev=act(files={"Parts.md": "Sprockets\n"}))
    actions.finish(actions.start(actions.events()[0]))
    allow = re.search(r"/allow (\w+)", actions.ticket(ci)["reason"])
    world.comment(ci, allow[0])
    world.comment(wiki, "/merge")
    actions.finish(actions.start(actions.events()[0]))
    assert world.pulls(ci)[0]["head"]["sha"].startswith(allow[1])
    world.api.git("fetch", world.api.remote(repo="acme/widgets.wiki"), "master")
    assert world.api.git("rev-parse", "FETCH_HEAD") == actions.ticket(wiki)["head"]
    assert world.agent.roles(ci).count("dev") == world.agent.roles(wiki).count("dev") == 1
