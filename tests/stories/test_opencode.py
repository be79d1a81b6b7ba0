"""Stories with the real OpenCode, in the sandbox, on a scripted model."""

import re

from tests.stories.scripts import playing, writing
from tests.stories.world import until
from towline.rehearsal.model import Call, Shell


def test_a_question_a_restart_a_permission_and_a_second_round(new_world):
    options = [{"label": "hello", "description": "English"}, {"label": "hej", "description": "Swedish"}]
    question = Call("question", {"questions": [{"question": "Which word?", "header": "Word", "options": options}]})

    def dev(prompt):
        if "was allowed" in prompt:
            return [Shell("touch guarded"), *writing("hej")]
        return [Shell("touch guarded")] if "Swedish, please" in prompt else [question]

    rule = {"action": "shell", "resource": "touch *", "effect": "ask"}
    world = new_world(model=playing(dev, lambda _: writing("hejsan")), config={"agent": {"permissions": [rule]}})
    number = world.start().run("@bot correct the greeting")
    assert "hej" in world.says(number, "Which word?")
    world.crash()
    world.comment(number, "Swedish, please.")
    world.start()

    code = re.search(r"/allow (\w+)", world.says(number, "touch guarded"))[1]
    world.comment(number, f"/allow {code}")
    pull = world.ready(number)
    assert world.file(pull["head"]["ref"], "guarded") == ""
    first_round = {each.headers["x-session-id"] for each in world.model.requests if each.role == "dev"}
    assert len(first_round) == 1

    inline = [{"path": "greeting.txt", "line": 1, "body": "Friendlier, please."}]
    world.review(pull, "COMMENT", comments=inline)
    world.ready(number, round=2)
    fix = next(each for each in world.model.requests if each.role == "fix")
    assert "Friendlier, please." in fix.prompt and fix.headers["x-session-id"] not in first_round
    world.land(number)
    assert world.file("main", "greeting.txt") == "hejsan"
    assert round(world.ticket(number)["cost_usd"] / 0.0045) == len(world.model.requests)


def test_from_an_opened_issue_through_red_ci_to_the_merge_with_no_person(new_world):
    config = {"triage": {"auto": True, "start": True}, "merge": {"auto_kinds": ["chore"]}}
    world = new_world(
        model=playing(lambda _: writing("hullo"), lambda _: writing("hello")), config=config, webhook=True
    )
    number = world.start(poll=30).issue()
    world.reaches(number, "Waiting for CI")
    output = {"title": "Spelling", "summary": "hullo is not in the dictionary"}
    check = {"name": "ci", "head_sha": world.pull(number)["head"]["sha"], "conclusion": "failure", "output": output}
    world.api("POST ~/check-runs", check)
    world.reaches(number, "Waiting for CI", turn=1)
    world.ci(world.pull(number))
    until("the issue to close", lambda: not world.is_open(number))
    assert world.file("main", "greeting.txt") == "hello"
    assert "not in the dictionary" in next(each for each in world.model.requests if each.role == "fix").prompt
