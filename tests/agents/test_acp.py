"""What is particular to ACP agents. `test_drivers` holds what all drivers share."""

import json

import pytest

from tests.agents.bench import SCREENSHOT
from tests.parts import need
from towline.agents.acp.client import commands_in
from towline.agents.protocol import FinalText, Questions
from towline.errors import BadSetup, Problem
from towline.rehearsal.model import Call, Shell, steps
from towline.sandbox import Sandbox
from towline.settings.model import PermissionRule, SandboxSettings

pytestmark = pytest.mark.anyio


async def test_claude_sees_an_image_and_its_question_tool_ends_the_run(bench):
    bench.use_preset("claude")
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which colour?", "header": "Colour", "options": options, "multiSelect": False}
    bench.model.script = steps(Call("AskUserQuestion", {"questions": [question]}))
    assert await bench.run(media=(SCREENSHOT,)) == Questions(("Which colour? Options: Red; Blue",))
    assert [said.media for said in bench.model.requests] == [("image/png",)]
    bench.model.script = steps("Red.")
    assert await bench.run(message="reply") == FinalText("Red.")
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


def test_a_line_is_judged_command_by_command():
    assert commands_in("""a 'x;y' && b "|" 2>&1 | c\nd""") == ["a 'x;y'", 'b "|" 2>&1', "c", "d"]
