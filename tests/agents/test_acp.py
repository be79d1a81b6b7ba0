"""What is particular to ACP agents. `test_drivers` holds what all drivers share."""

import json
import sys

import pytest

from tests.agents.bench import SCREENSHOT
from tests.parts import need
from towline.agents.acp.calls import asked_by, commands_in
from towline.agents.protocol import FinalText, ProviderOutage, Questions
from towline.errors import BadSetup, Problem
from towline.rehearsal.model import Call, Failure, Shell, steps
from towline.sandbox import Sandbox
from towline.settings.model import PermissionRule, SandboxSettings
from towline.text.secrets import scrub

pytestmark = pytest.mark.anyio


async def test_claude_sees_an_image_asks_a_question_and_is_denied_a_sub_agent(bench):
    bench.use_preset("claude")
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which colour?", "header": "Colour", "options": options, "multiSelect": False}
    bench.model.script = steps(Call("AskUserQuestion", {"questions": [question]}))
    assert await bench.run(media=(SCREENSHOT,)) == Questions(("Which colour? Options: Red; Blue",))
    assert [said.media for said in bench.model.requests] == [("image/png",)]
    bench.model.script = steps(Call("Agent", {"description": "Paint", "prompt": "Paint it."}), "Red.")
    rules = (PermissionRule(action="subagent", effect="deny"),)
    assert await bench.run(message="reply", rules=rules) == FinalText("Red.")
    assert {said.role for said in bench.model.requests} == {"dev"}, "no sub-agent ran"
    assert bench.model.requests[-1].texts("model"), "it remembers having asked"


async def test_codex_triages_with_the_bases_skills_and_a_shell_that_reads_and_cannot_write(bench):
    bench.use_preset("codex")
    (bench.workspace / "notes").write_text("needle")
    files = {".claude/skills/tidy/SKILL.md": b"---\nname: tidy\ndescription: >\n  Sweeps\n  floors\n---\nUse a broom."}
    skills = bench.folder / "session/skills"
    bench.model.script = steps(Shell(f"cat notes {skills}/tidy/SKILL.md; touch made"), "Done.")
    assert await bench.run("triage", stranger=True, repository_files=files) == FinalText("Done.")
    assert f"`{skills}`" in (prompt := bench.model.requests[0].prompt) and "- tidy/SKILL.md: Sweeps floors" in prompt
    assert "needle" in bench.results[0] and "Use a broom." in bench.results[0]
    assert not (bench.workspace / "made").exists()


async def test_the_error_that_codex_ends_its_turn_with_is_no_answer(bench):
    bench.use_preset("codex")
    bench.model.script = steps(Failure(429, "Slow down"))
    with pytest.raises(ProviderOutage, match="Slow down"):
        await bench.run()


async def test_a_rule_that_codex_cannot_be_held_to_is_refused(bench):
    bench.use_preset("codex")
    with pytest.raises(BadSetup, match="cannot be held to the rule on edit"):
        await bench.run(rules=(PermissionRule(action="edit", resource="*.lock", effect="deny"),))


async def test_a_subscription_in_a_file_needs_consent(bench):
    bench.use_preset("codex")
    bench.as_new_operator(OPENAI_API_KEY="")
    with pytest.raises(BadSetup, match=r"no login\. Set OPENAI_API_KEY"):
        await bench.check()
    (login := bench.folder / "operator/.codex/auth.json").parent.mkdir(parents=True)
    login.write_text("{}")
    with pytest.raises(BadSetup, match="expose_login"):
        await bench.check()
    bench.choose(expose_login=True)
    assert "login visible to the agent" in await bench.check()


async def test_a_token_that_the_agent_renews_is_scrubbed_like_the_one_it_began_with(bench):
    bench.use_preset("codex")
    bench.as_new_operator(OPENAI_API_KEY="")
    (login := bench.folder / "operator/.codex/auth.json").parent.mkdir(parents=True)
    login.write_text('{"access_token": "quiet meadow"}')
    renewing = "cd ~/.codex; renewed=$(sed s/quiet/quiet-and-/ auth.json); echo $renewed > auth.json"
    bench.choose(expose_login=True, command=("sh", "-c", renewing))
    with pytest.raises(Problem, match="exited"):
        await bench.run()
    assert (renewed := json.loads(login.read_text())["access_token"]).startswith("quiet-and-")
    assert "meadow" not in scrub(f"quiet meadow, {renewed}")


async def test_a_nickname_for_a_model_is_refused(bench):
    bench.use_preset("claude")
    bench.choose(model="sonnet")
    with pytest.raises(BadSetup, match="nickname"):
        await bench.check()


async def test_a_missing_agent_gives_its_install_command(bench):
    bench.as_new_operator(PATH="")
    bench.choose(driver="acp", preset="gemini")
    with pytest.raises(BadSetup, match="npm install -g @google/gemini-cli"):
        await bench.check()


async def test_an_agent_without_a_preset_reports_its_own_cost(bench):
    config = bench.model.opencode_config() | {"agents": {"title": {"disabled": True}}}
    off = [f"OPENCODE_DISABLE_{switch}=1" for switch in ("MODELS_FETCH", "AUTOUPDATE", "FREE_MODELS")]
    env = (f"OPENCODE_CONFIG_CONTENT={json.dumps(config)}", *off)
    bench.sandbox = Sandbox(SandboxSettings(env=env, hosts=(bench.model.url.removeprefix("http://"),)))
    bench.choose(driver="acp", command=(need("opencode"), "acp"), expose_login=True, model=bench.model.vision)
    assert await bench.run() == FinalText("Done.")
    assert [said.model for said in bench.model.requests] == ["vision"]
    assert sum(charge.usd for charge in bench.charges) == pytest.approx(0.0045)


async def test_a_program_that_dies_is_reported_with_its_last_words(bench):
    bench.choose(driver="acp", command=("sh", "-c", "echo no such mode >&2; exit 4"), expose_login=True)
    with pytest.raises(Problem, match=r"(?s)exited with code 4.*no such mode"):
        await bench.run()


PLAYER = """
import json, sys
print("Welcome!", 42, sep="\\n")
for asked in map(json.loads, sys.stdin):
    for update in json.loads(sys.argv[1]) if asked["method"] == "session/prompt" else ():
        print(json.dumps({"method": "session/update", "params": {"sessionId": "s", "update": update}}))
    result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    print(json.dumps({"id": asked["id"], "result": result}), flush=True)
"""


async def test_a_banner_and_late_news_of_a_finished_call_leave_the_answer_whole(bench):
    def says(text):
        return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}

    call = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "ls", "status": "completed"}
    updates = [
        says("Looking."),
        call,
        says("Do"),
        {"sessionUpdate": "tool_call_update", "toolCallId": "1"},
        says("ne."),
    ]
    bench.choose(driver="acp", command=(sys.executable, "-c", PLAYER, json.dumps(updates)), expose_login=True)
    assert await bench.run() == FinalText("Done.")


async def test_a_message_without_end_is_not_kept(bench):
    bench.choose(driver="acp", command=("head", "-c", "100M", "/dev/zero"), expose_login=True)
    with pytest.raises(Problem, match="over 16 MB"):
        await bench.run()


@pytest.mark.parametrize("command", ["git push", ["git", "push"], ["/bin/bash", "-lc", "git push"]])
def test_a_command_is_judged_whole_however_it_is_given(command):
    assert asked_by({"kind": "execute", "raw_input": {"command": command}}) == ("shell", ["git push"], [])


def test_a_line_is_judged_command_by_command():
    assert commands_in("""a 'x;y' && b "|" 2>&1 | c\nd""") == ["a 'x;y'", 'b "|" 2>&1', "c", "d"]
