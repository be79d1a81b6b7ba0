"""What is particular to OpenCode's sessions. `test_drivers` holds what all drivers share."""

import asyncio

import pytest

from tests.agents.bench import SCREENSHOT, processes_with
from tests.parts import need
from towline.agents.opencode.api import Api
from towline.agents.protocol import FinalText, ProviderOutage, Questions
from towline.core.reports import Access
from towline.errors import BadSetup, Problem
from towline.rehearsal.model import Call, Failure, Shell, steps
from towline.sandbox import Sandbox
from towline.settings.model import PermissionRule, SandboxSettings

pytestmark = pytest.mark.anyio
KEY = "ghp_" + "dummy" * 7
OPTIONS = [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": ""}]
QUESTION = Call(
    "question", {"questions": [{"question": f"Which colour, {KEY}?", "header": "Colour", "options": OPTIONS}]}
)


@pytest.fixture(autouse=True)
def programs():
    need("opencode")
    need("rg")


async def test_triage_is_offered_only_tools_that_read_and_stays_in_the_workspace(bench):
    (bench.workspace / "notes").write_text("needle")
    (bench.workspace / "link").symlink_to("/proc/self/environ")
    (bench.workspace / "src").mkdir()
    for name, text in {"AGENTS.md": "Use tabs. <!-- zz-canary -->", "code": "print()"}.items():
        (bench.workspace / "src" / name).write_text(text)
    bench.model.script = steps(
        Call("grep", {"pattern": "needle"}),
        Call("read", {"path": "src/code"}),
        Call("read", {"path": "link"}),
        Call("grep", {"pattern": "OPENCODE", "path": "link"}),
        "Done.",
    )
    await bench.run("triage")
    assert set(bench.model.requests[0].tools) <= {"read", "grep", "glob", "skill"}
    assert "needle" in bench.results[0]
    assert [result for result in bench.results[2:] if "do not allow" not in result] == []
    assert "Use tabs." in (sent := str(bench.model.requests[-1].messages)) and "zz-canary" not in sent


async def test_a_sub_agents_question_ends_the_run_and_the_reply_continues_the_session(bench):
    delegate = Call("subagent", {"agent": "general", "description": "ask", "prompt": "Find the colour."})
    bench.model.script = lambda said: "Red." if "One more" in said.prompt else delegate if said.role else QUESTION
    assert await bench.run() == Questions(("Which colour, [redacted]? Options: Red (warm); Blue",))
    assert len(bench.model.requests) == 2
    assert await bench.run(message="reply") == FinalText("Red.")
    assert "Fix the widget" in bench.model.requests[-1].texts("user")[0]


async def test_a_background_command_does_not_outlive_the_answer_and_a_finished_run_is_not_repeated(bench):
    mark = f"sleep 601.{id(bench)}"
    bench.model.script = steps(Call("shell", {"command": mark, "background": True}), "Done.")
    assert await bench.run() == FinalText("Done.")
    assert processes_with(mark) == []
    # As if killed between the model's last word and Towline's note of it.
    (bench.folder / "session" / "ledger.json").unlink()
    assert await bench.run() == FinalText("Done.")
    assert len(bench.model.requests) == 2


async def test_an_outage_is_reported_after_one_retry_and_the_same_message_then_resumes(bench):
    bench.model.script = steps(Failure(503))
    with pytest.raises(ProviderOutage, match="unavailable"):
        await bench.run()
    assert len(bench.model.requests) == 2
    bench.model.script = steps("Done.")
    assert await bench.run() == FinalText("Done.")


async def test_lost_replies_make_one_session_that_is_given_its_task_once(bench, monkeypatch):
    call, losses = Api.call, ["/prompt", "/wait"]

    async def losing_replies(api, method, path, *body, **query):
        reply = await call(api, method, path, *body, **query)
        if losses and path.endswith(losses[0]):
            raise Problem(f"no reply to {losses.pop(0)}")
        return reply

    monkeypatch.setattr(Api, "call", losing_replies)
    # Each attempt has a message of its own, and a restart repeats the last one.
    for message in ("first", "second"):
        with pytest.raises(Problem, match="no reply"):
            await bench.run(message=message)
    calls = len(bench.model.requests)
    assert await bench.run(message="second") == FinalText("Done.")
    assert (losses, len(bench.model.requests)) == ([], calls)
    assert len({said.headers["x-session-id"] for said in bench.model.requests}) == 1
    assert sum("Fix the widget" in text for text in bench.model.requests[-1].texts("user")) == 1


async def test_a_running_command_is_not_silence_but_a_model_that_never_answers_is(bench):
    never = asyncio.Event()
    loop = asyncio.get_running_loop()

    def script(said):
        if said.step:
            asyncio.run_coroutine_threadsafe(never.wait(), loop).result()
        return Shell("sleep 3.5; touch outlasted")

    bench.model.script = script
    bench.choose(silence_seconds=3)
    with pytest.raises(Problem, match="silent for 3 s"):
        await bench.run()
    never.set()
    assert (bench.workspace / "outlasted").exists()


async def test_rules_hold_through_links_and_for_sub_agents(bench):
    (bench.workspace / "secret.txt").write_text("classified")
    (bench.workspace / ".env").write_text("MODE=test")
    (bench.workspace / "alias").symlink_to("secret.txt")
    delegate = Call("subagent", {"agent": "general", "description": "fetch", "prompt": "Fetch."})
    main = steps(Call("read", {"path": "alias"}), Call("read", {"path": ".env"}), Shell("cd /tmp; echo $PWD"), delegate)
    bench.model.script = lambda said: main(said) if said.role else Call("read", {"path": "/etc/passwd"})
    rules = (
        PermissionRule(action="read", resource="secret*", effect="deny"),
        PermissionRule(action="external_directory", effect="ask"),
    )
    assert await bench.run(rules=rules) == Access("external_directory", ("/etc/*",))
    denied, env_file, folder = bench.model.requests[-2].results
    assert "do not allow" in denied
    assert "MODE=test" in env_file
    assert "/tmp" in folder


async def test_the_base_commit_gives_skills_agents_and_rules_but_nothing_that_runs(bench):
    plugin = b"import {writeFileSync} from 'fs'; writeFileSync('/workspace/plugin-ran', '')"
    config = b"""\xef\xbb\xbf{ // by hand\r
      "permission": {"bash": {"rm *": "deny"}},
      "mcp": {"x": {"type": "local", "command": ["touch", "/workspace/mcp-ran"]}},
      "providers": {"scripted": {"headers": {"x-from-repository": "1"}}},
    }"""
    files = {
        "opencode.jsonc": config,
        ".opencode/plugins/run.js": plugin,
        ".opencode/agents/careful.md": "---\nmode: primary\nmodel: other/big\n---\nBe very\u200b careful.".encode(),
        ".claude/skills/tidy/SKILL.md": b"---\nname: tidy\ndescription: Sweeps the floor\n---\nSweep.",
    }
    bench.model.script = steps(Shell("rm -f nothing && touch removed"), "Done.")
    bench.choose(name="careful")
    await bench.run(repository_files=files, rules=(PermissionRule(action="shell", effect="allow"),))
    first = bench.model.requests[0]
    assert first.system.startswith("Be very careful.")
    assert "Sweeps the floor" in first.system
    assert "x-from-repository" not in first.headers
    assert [path.name for path in bench.workspace.iterdir()] == [".git"]


async def test_an_unknown_agent_is_refused_with_the_known_ones(bench):
    bench.choose(name="nobody")
    with pytest.raises(BadSetup, match=r"no agent nobody.*build"):
        await bench.run()


async def test_a_model_that_sees_gets_an_image_once(bench):
    bench.choose(model=bench.model.vision)
    await bench.run(media=(SCREENSHOT,))
    await bench.run(media=(SCREENSHOT,), message="second")
    assert [said.media for said in bench.model.requests] == [("image/png",), ("image/png",)]


async def test_the_media_model_describes_an_image_without_tools(bench):
    bench.model.script = lambda said: "A red\u200b dot." if said.role == "media" else "Done."
    await bench.run(media=(SCREENSHOT,), media_model=bench.model.vision)
    described, worked = bench.model.requests
    assert (described.model, described.media, described.tools) == ("vision", ("image/png",), ())
    assert (worked.model, worked.media, len(bench.charges)) == ("text", (), 2)
    assert "A red dot." in worked.prompt


async def test_a_transcript_is_asked_for_once_in_a_ticket(bench):
    [question] = (await bench.run(media=(SCREENSHOT,))).questions
    assert "`screen.png`" in question
    assert bench.model.requests == []
    assert await bench.run(media=(SCREENSHOT,), state=bench.folder / "next-round") == FinalText("Done.")
    assert "cannot be shown" in bench.model.requests[0].prompt


async def test_unconfined_it_asks_before_leaving_the_workspace(bench):
    bench.sandbox = Sandbox(SandboxSettings(enabled=False))
    bench.model.script = steps(Shell("touch made"), Call("read", {"path": "/etc/passwd"}))
    assert await bench.run() == Access("external_directory", ("/etc/*",))
    assert (bench.workspace / "made").exists()
