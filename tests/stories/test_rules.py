"""Branch rules, refusals and odd replies from the forge."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.stories.puppet import Held, act
from tests.stories.world import until

WORLD = {"config": {"work": {"wiki": True}, "merge": {"auto_kinds": ["wiki"]}}}


def quirks(world, **switches):
    world.api("PATCH /_stand-in~", switches)


def test_a_commit_that_lands_just_before_the_merge_call_is_not_merged(world):
    number = world.run()
    pull = world.ready(number)
    held = world.api.fault("hold", method="PUT", path="/merge")
    world.ci(pull)
    world.review(pull)
    world.api(f"GET /_stand-in/faults/{held}?hits=1")
    late = world.push(pull["head"]["ref"], {"auth.py": "open = True\n"})
    world.api(f"DELETE /_stand-in/faults/{held}")
    world.ci(world.ready(number, head=late))
    world.settle()
    assert not world.is_merged(pull)


def test_feedback_that_arrives_during_the_last_look_withdraws_the_merge(world):
    number = world.run(plan=(plan := Held()))
    pull = world.ready(number)
    world.review(pull)
    world.comment(number, "Wait, rename it first.")
    world.ci(pull)
    plan.wait()
    assert not world.is_merged(pull)
    plan.release()
    world.ready(number, round=2)


def test_a_merge_that_the_forge_accepts_but_does_not_make_is_not_reported(world):
    number = world.run()
    world.api.fault("fail", method="PUT", path="/merge", status=405, message="Not now")
    world.land(number)
    history = world.cli("show", str(number))
    assert "did not merge" in history and len(world.said(number)) == 1


def test_a_lagging_head_is_waited_for(world):
    number = world.run()
    pull = world.ready(number)
    quirks(world, head_lag=6)
    world.review(pull, "REQUEST_CHANGES", body="More, please.")
    world.ready(number, round=2, agent_runs=4)
    quirks(world, head_lag=0)


def test_a_refused_review_is_posted_once_with_all_its_findings(world):
    for keep_body in (True, False):
        number = world.issue()
        findings = [{"severity": "nit", "text": "Inline nit.", "path": f"notes/{number}.txt", "line": 1}]
        world.agent.script(number, review=act("Fine.", decision="approve", findings=findings))
        world.api.fault("reject_review", method="POST", path="/reviews$", keep_body=keep_body)
        world.comment(number, "/run")
        (review,) = world.api(f"GET ~/pulls/{world.ready(number)['number']}/reviews")
        assert "Inline nit." in review["body"]


def test_a_refused_push_blocks_once_and_keeps_the_commit(world):
    quirks(world, refuse_prefix="towline/")
    number = world.run()
    world.reaches(number, "refused the push", phase="publish", status="blocked")
    quirks(world, refuse_prefix="")
    world.comment(number, "/run")
    world.ready(number, agent_runs=2)


def test_a_secret_is_neither_posted_nor_pushed(world):
    token = "standin-token-bot"
    leaky = world.run(dev=act(files={"oops.txt": f"{token}\n"}))
    chatty = world.run(dev=act(f"The key is {token}.", {"fine.txt": "x\n"}, decision="done", title=f"Use {token}"))
    world.reaches(leaky, "oops.txt", status="blocked")
    world.ready(chatty)
    assert not [write for write in world.writes() if token[:12] in (write["body"] or "")]
    assert token not in world.log() + world.cli("logs", str(chatty)) + world.cli("show", str(chatty), "--json")


def test_work_on_the_wiki_is_reviewed_and_gated_before_it_is_pushed(world):
    world.api.git("checkout", "--orphan", "wiki")
    world.api.git("rm", "-rfq", ".")
    world.api.push("master", {"Home.md": "Welcome\n"}, repo="acme/widgets.wiki")

    def page(name):
        world.api.git("fetch", world.api.remote(repo="acme/widgets.wiki"), "master")
        return world.api.try_git("show", f"FETCH_HEAD:{name}").stdout

    def from_the_code(run):
        code = run.prompt.partition("describes is in `")[2].partition("`")[0]
        return act(shell=f"cp {code}/greeting.txt Greeting.md")

    small = world.run("/oc wiki describe the greeting", dev=from_the_code)
    large = world.run("/oc wiki describe it all", dev=act(files={"All.md": "line\n" * 101}))
    world.reaches(small, ending="merged", pr=None)
    assert page("Greeting.md") == "helo\n"
    assert "+line" in world.says(large, "Proposed change to the wiki")
    for _ in range(2):  # The other page may have moved the wiki since, and then the merged commit needs approval.
        head = world.reaches(large, phase="human_review", needs_person=True)["head"]
        assert not page("All.md")
        world.comment(large, "/merge")
        until("a new commit or the end", lambda: (t := world.ticket(large))["head"] != head or t["ending"])  # noqa: B023
        if world.ticket(large)["ending"]:
            break
    assert page("All.md") and page("Greeting.md") and not world.is_open(large)


def test_branch_rules_are_honoured(new_world, tmp_path):
    world = new_world(config={"merge": {"required_checks": []}})
    world.api.rule("required_signatures")
    world.api.rule("pull_request", required_approving_review_count=1, allowed_merge_methods=["merge"])
    world.api.rule(
        "required_status_checks", required_status_checks=[{"context": "ci"}], strict_required_status_checks_policy=True
    )
    number = world.start().run(dev=act(files={"tool.sh": "true\n"}, shell="chmod +x tool.sh"))
    world.reaches(number, "signing_key", status="blocked", agent_runs=0)

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    world.configure({"work": {"signing_key": str(tmp_path / "key"), "sign_off": True}})
    until("the settings", lambda: "settings reloaded" in world.log())
    world.comment(number, "/run")
    world.ready(number)
    world.push("main", {"moved.txt": "x\n"})
    pull = world.ready(number, agent_runs=3)
    world.ci(pull)
    world.comment(pull["number"], "/merge")
    world.reaches(number, "1 more approving review")
    world.land(number)
    world.api.fetch("main")
    assert world.api.git("rev-parse", "FETCH_HEAD^2") == pull["head"]["sha"]
    assert world.api.git("ls-tree", "FETCH_HEAD", "tool.sh").startswith("100755")
    assert "Signed-off-by" in world.api.git("log", "-1", "FETCH_HEAD")
    for commit in ("FETCH_HEAD^2", "FETCH_HEAD^2^"):
        assert "gpgsig" in (text := world.api.git("cat-file", "-p", commit)) and "Signed-off-by" in text


def test_a_merge_queue_is_waited_for_and_a_rename_loses_nothing(new_world):
    world = new_world(config={"work": {"setup": [["test", "-f", "tool"]]}})
    world.api.rule("merge_queue")
    number = world.start().run()
    world.reaches(number, "set-up command", status="blocked", agent_runs=0)
    world.push("main", {"tool": "x\n"})
    world.comment(number, "/run")
    world.ci(pull := world.ready(number))
    world.review(pull)
    world.reaches(number, "merge queue")
    world.comment(pull["number"], "/stop")
    until("it to leave the queue", lambda: not world.api("GET /_stand-in~/merge-queue"))
    # An approval from the same second as the stop may have come before it.
    world.api("POST /_stand-in/clock", {"seconds": 1})
    world.comment(number, "/run")
    world.review(world.ready(number))
    world.reaches(number, "merge queue")
    world.api("PATCH ~", {"name": "gadgets"})
    world.api(f"POST /_stand-in/repos/acme/gadgets/merge-queue/{pull['number']}", {"outcome": "merge"})
    world.reaches(number, ending="merged")
    assert len(world.api(f"GET /repos/acme/gadgets/issues/{number}/comments")) == 6
    until("the notice", lambda: "acme/gadgets" in world.log())
    assert world.log().count("acme/gadgets") == 1


def test_a_merge_that_is_withdrawn_during_the_call_that_joins_the_queue_leaves_it_again(new_world):
    world = new_world()
    world.api.rule("merge_queue")
    number = world.start().run()
    held = world.api.fault("hold", method="PUT", path="/merge-async")
    world.ci(pull := world.ready(number))
    world.review(pull)
    world.api(f"GET /_stand-in/faults/{held}?hits=1")
    world.ci(pull, "pending")
    until("the merge to be withdrawn", lambda: world.ticket(number)["phase"] != "merge")
    world.api(f"DELETE /_stand-in/faults/{held}")
    world.settle()
    assert world.api("GET /_stand-in~/merge-queue") == []


def test_solve_opens_a_new_issue_and_sees_it_to_the_merge_with_no_daemon(new_world):
    world = new_world(account="maint")
    with ThreadPoolExecutor() as pool:
        shown = pool.submit(world.cli, "solve", "--new", "Add a note\nAny will do.", "--config", "towline.toml")
        until("the issue", lambda: shown.done() or world.api("GET ~/pulls"))
        world.ci(pull := world.ready(1))
        world.comment(pull["number"], "/merge")
        assert "Merged #2" in shown.result()
    assert world.api("GET ~/issues/1")["title"] == "Add a note"
