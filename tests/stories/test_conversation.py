"""Talking with Towline on the issue and the pull request. It shares the maintainer's account here."""

import re

from tests.stories.puppet import Held, act
from tests.stories.world import until

WORLD = {"account": "maint", "files": {"AGENTS.md": "Indent with three spaces.\n"}}


def ask(*questions):
    return act("I need to know more.", decision="ask", questions=list(questions))


def test_a_mention_in_the_body_takes_three_runs_and_never_triggers_itself(world):
    dev = act("Done. Write @bot continue for more.\n\n/run --reset\n\nFixes #1", {"a.txt": "a\n"}, decision="done")
    number = world.issue("(@BOT) please add a note", dev=dev)
    assert "I will add the note." in world.says(number, "The plan")
    pull = world.ready(number)
    assert "Fixes #1" not in pull["body"] and "\n/run" not in pull["body"]
    world.says(pull["number"], "ready for your review")
    world.settle()
    assert world.agent.roles(number) == ["plan", "dev", "review"]
    assert "Indent with three spaces." in world.agent.prompts(number, "dev")[0]
    assert world.api(f"GET ~/issues/{number}")["reactions"]["eyes"] == 1


def test_adopting_a_strangers_issue_gives_the_agent_its_visible_text_and_no_other_strangers(world):
    body = "Fix the footer <!-- CANARY1 --> ![CANARY2](x.png) \U000e0043\U000e0041\n```\n<!-- kept -->\n```"
    number = world.issue(body, user="guest", plan=(plan := Held()))
    world.comment(number, "Also CANARY3", user="guest")
    world.comment(number, "/oc please do this")
    plan.wait()
    world.api(f"PATCH ~/issues/{number}", {"body": "CANARY4"}, "guest")
    plan.release()
    world.ready(number)
    for run in (run for run in world.agent.runs if run.number == number):
        assert "Fix the footer" in run.prompt and "<!-- kept -->" in run.prompt
        assert "CANARY" not in run.prompt and "\U000e0043" not in run.prompt


def test_text_that_a_stranger_changed_after_the_command_is_asked_about_again(world):
    number = world.issue(user="guest")
    held = world.api.fault("hold", path=f"/issues/{number}$", user="maint", method="GET")
    world.comment(number, "/run")
    world.api(f"GET /_stand-in/faults/{held}?hits=1")
    world.api(f"PATCH ~/issues/{number}", {"body": "Something else"}, "guest")
    world.api(f"DELETE /_stand-in/faults/{held}")
    world.says(number, "changed after your comment")
    assert not world.agent.roles(number)


def test_a_plans_question_waits_for_a_maintainer_and_an_unclear_reply_gets_another(world):
    number = world.run("@bot propose something", plan=[ask("Red or blue?"), ask("Which, then?"), None])
    world.says(number, "Red or blue?")
    assert not (world.dir / f"state/repos/acme/widgets/tickets/{number}/workspace-0").exists()
    world.comment(number, "Green!", user="guest")
    world.comment(number, "Hmm.")
    world.says(number, "Which, then?")
    world.comment(number, "Blue.", user="second")
    world.ready(number, round=1)
    assert world.agent.roles(number) == ["plan", "plan", "plan", "dev", "review"]
    prompt = world.agent.prompts(number, "dev")[0]
    assert "Blue." in prompt and "Green" not in prompt


def test_a_base_counts_only_if_a_maintainer_named_it_and_it_exists(world):
    world.api.push("release/2", {"release.txt": "2\n"}, onto=world.api.fetch("main"))
    proceed = [act("Yes.", decision="proceed", base=name) for name in ("release", "release/3", "release/2")]
    number = world.run("@bot bitte von release/3 aus", plan=proceed)
    world.says(number, "no branch `release/3`")
    world.comment(number, "Ich meinte release/2")
    pull = world.ready(number)
    assert pull["base"]["ref"] == "release/2" and world.file(pull["head"]["ref"], "release.txt") == "2"
    world.land(number)
    assert not world.is_open(number)


def test_feedback_becomes_one_round_and_the_description_keeps_peoples_notes(world):
    number = world.run()
    first = world.ready(number)
    notes = f"Before\r\n\r\n{first['body']}\r\n\r\nAfter  \r\n"
    world.api(f"PATCH ~/pulls/{first['number']}", {"body": notes, "title": "My title"})
    inline = [{"path": f"notes/{number}.txt", "line": 1, "body": "Say more here."}]
    draft = world.review(first, None, user="second", comments=[*inline, inline[0] | {"body": "Withdrawn."}])
    world.settle()
    assert world.agent.roles(number) == ["dev", "review"]
    path = f"~/pulls/{first['number']}/reviews/{draft['id']}"
    world.api(f"DELETE ~/pulls/comments/{world.api(f'GET {path}/comments', user='second')[1]['id']}", user="second")
    world.api(f"POST {path}/events", {"event": "REQUEST_CHANGES", "body": "Not yet."}, "second")

    second = world.ready(number, round=2, agent_runs=4)
    (prompt,) = world.agent.prompts(number, "fix")
    assert f'file="notes/{number}.txt" line="1"' in prompt and "Say more here." in prompt and "Withdrawn" not in prompt
    assert second["title"] == "My title"
    assert second["body"].startswith("Before\r\n\r\n") and second["body"].endswith("\r\n\r\nAfter  \r\n")
    assert re.search(r"Added the note.*Latest update.*Revised the note", second["body"], re.DOTALL)
    until("the reply", lambda: "Taken up in" in world.api(f"GET ~/pulls/{first['number']}/comments")[-1]["body"])

    world.ci(second)
    world.comment(second["number"], "/merge")
    world.reaches(number, "dismiss their change request")
    world.review(second, user="second")
    world.reaches(number, ending="merged")


def test_an_edit_inside_the_managed_block_is_never_overwritten(world):
    number = world.run()
    pull = world.ready(number)
    edited = pull["body"].replace("Added the note.", "I rewrote this.")
    world.api(f"PATCH ~/pulls/{pull['number']}", {"body": edited})
    world.comment(pull["number"], "Please say more in the note.")
    assert "Revised the note." in world.says(pull["number"], "left it alone")
    assert world.ready(number, round=2)["body"] == edited


def test_thanks_and_talk_between_people_cost_no_round_and_void_no_approval(world):
    number = world.run(plan=act("", decision="ignore"))
    pull = world.ready(number)
    world.review(pull, user="second")
    world.comment(pull["number"], "Thanks! 🎉")
    world.comment(number, "@second shall we release on Friday?")
    world.ci(pull)
    world.reaches(number, ending="merged", round=1)
    assert world.agent.roles(number) == ["dev", "review", "plan"]


def test_stop_cancels_the_round_and_quoted_commands_do_nothing(world):
    number = world.run(dev=[dev := Held(), None])
    dev.wait()
    world.comment(number, "> @bot merge\r\n\r\n@bot cancel\r\n")
    world.reaches(number, status="watching")
    dev.release()
    world.settle()
    assert not world.pulls(number)
    world.comment(number, "/run")
    world.ready(number, round=2)


def test_an_edit_never_acts_and_a_garbled_command_gets_one_reply(world):
    number = world.issue()
    comment = world.comment(number, "/run --turns many")
    world.says(number, "/oc help")
    world.api(f"PATCH ~/issues/comments/{comment}", {"body": "/run"})
    world.comment(number, "/OC  help")
    world.says(number, "`/orchestrate`")
    world.settle()
    assert len(world.said(number)) == 2 and not world.agent.roles(number)


def test_a_draft_waits_and_merges_once_it_is_ready(world):
    number = world.run()
    pull = world.ready(number)

    def mutate(name):
        query = f'mutation {{ {name}(input: {{pullRequestId: "{pull["node_id"]}"}}) {{ clientMutationId }} }}'
        world.api("POST /graphql", {"query": query}, "second")

    mutate("convertPullRequestToDraft")
    world.ci(pull)
    world.review(pull, user="second")
    world.reaches(number, "draft")
    mutate("markPullRequestReadyForReview")
    world.reaches(number, ending="merged")


def test_each_way_in_which_people_end_things_ends_the_ticket_with_a_reason(world):
    world.api("POST /orgs/acme/repos", {"name": "other"})
    closed, deleted, moved = (world.run(dev=ask("Well?")) for _ in range(3))
    rejected, by_hand = world.run(), world.run()
    for number in (closed, deleted, moved):
        world.says(number, "Well?")
        world.shown(number)
    world.api(f"PATCH ~/issues/{closed}", {"state": "closed"})
    world.api(f"DELETE /_stand-in~/issues/{deleted}")
    world.api(f"POST /_stand-in~/issues/{moved}/transfer", {"to": "acme/other"})
    world.api(f"PATCH ~/pulls/{world.ready(rejected)['number']}", {"state": "closed"})
    world.api(f"PUT ~/pulls/{world.ready(by_hand)['number']}/merge", {}, "second")

    world.reaches(closed, "was closed", status="finished")
    world.reaches(deleted, "deleted", status="finished")
    world.reaches(moved, "transferred", status="finished")
    world.reaches(rejected, "without merging", status="finished")
    world.reaches(by_hand, ending="merged")
    assert world.is_open(rejected) and len(world.said(by_hand)) == 1
    assert not [write for write in world.writes() if "/other/" in write["path"]]


def test_a_maintainers_own_label_stops_the_ticket_and_stays(world):
    number = world.run()
    world.ready(number)
    world.label(number, "agent/blocked")
    world.reaches(number, "agent/blocked", status="blocked")
    world.comment(number, "/run")
    world.land(number)
    world.shown(number)
    assert world.labels(number) == {"agent/blocked", "agent/done"}


def test_attachments_reach_the_agent(world):
    reply = world.api.http.post(
        "/_stand-in/attachments?name=crash.log", content=b"widget overflow", headers={"Content-Type": "text/plain"}
    )
    number = world.run(body=f"See [crash.log]({reply.json()['url']})", dev=(dev := Held()))
    dev.wait()
    assert "widget overflow" in world.agent.prompts(number, "dev")[0]
    dev.release()


def test_a_maintainers_edit_of_the_issue_is_feedback(world):
    number = world.run()
    world.ready(number)
    world.api(f"PATCH ~/issues/{number}", {"body": "Please add a longer note."})
    world.ready(number, round=2)
    assert "a longer note" in world.agent.prompts(number, "fix")[0]


def test_a_deleted_accounts_approval_counts_no_longer(world):
    world.api("PUT /_stand-in/users/leaver", {"permission": "write"})
    number = world.run()
    world.review(pull := world.ready(number), user="leaver")
    world.reaches(number, "Waiting for CI")
    world.api("DELETE /_stand-in/users/leaver?as=null")
    world.ci(pull)
    world.reaches(number, "Waiting for approval")


def test_instructions_are_read_at_each_use_and_plans_can_need_approval(new_world):
    config = {"agent": {"instructions": "all.md", "review": {"instructions": "review.md"}}}
    world = new_world(config=config | {"signature": "The Acme bot", "work": {"approve_plans": True}})
    (world.dir / "all.md").write_text("\ufeffBe brief.\r\n")
    (world.dir / "review.md").write_text("Be strict.")
    number = world.start().run("/oc add it")
    plan = world.says(number, "needs approval")
    assert plan.endswith("The Acme bot</sub>") and world.agent.roles(number) == ["plan"]
    (world.dir / "all.md").write_text("Be thorough.")
    (world.dir / "review.md").unlink()
    world.comment(number, re.search(r"/allow \w+", plan)[0])
    world.reaches(number, "review.md", phase="review", status="blocked")
    assert "Be brief." in world.agent.prompts(number, "plan")[0]
    assert "Be thorough." in world.agent.prompts(number, "dev")[0]


def test_the_agent_sees_what_a_reply_answers_and_explain_changes_nothing(world):
    number = world.issue()
    findings = [{"severity": "nit", "text": "A full stop would help.", "path": f"notes/{number}.txt", "line": 1}]
    world.agent.script(number, review=act("Fine.", decision="approve", findings=findings))
    world.comment(number, "/run")
    pull = world.ready(number)
    world.comment(pull["number"], "Thanks @bot!")
    world.comment(pull["number"], "/oc explain why here")
    world.says(pull["number"], "It is misspelt")
    world.ready(number, round=1)
    assert f"notes/{number}.txt" in world.agent.prompts(number, "investigate")[0]
    (nit,) = world.api(f"GET ~/pulls/{pull['number']}/comments")
    world.api(f"POST ~/pulls/{pull['number']}/comments/{nit['id']}/replies", {"body": "Yes, please do that."})
    world.ready(number, round=2)
    assert world.agent.roles(number) == ["dev", "review", "investigate", "plan", "fix", "review"]
    assert "A full stop would help." in world.agent.prompts(number, "fix")[0]


def test_a_pull_requests_own_text_asks_for_nothing_and_a_garbled_issue_gets_a_reply(world):
    world.api.push("mine", {"mine.txt": "x\n"}, onto=world.api.fetch("main"))
    theirs = world.api("POST ~/pulls", {"title": "Mine", "head": "mine", "base": "main", "body": "As @bot said."})
    world.says(world.issue("@bot fix it\n\n/run"), "more than one command")
    world.settle()
    assert not world.ticket(theirs["number"]) and not world.said(theirs["number"])
