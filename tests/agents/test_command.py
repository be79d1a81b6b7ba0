import subprocess
import sys

import pytest

from towline.agents.protocol import FinalText, Media
from towline.errors import BadSetup, Problem, Refusal
from towline.sandbox import Sandbox
from towline.settings.model import SandboxSettings

pytestmark = pytest.mark.anyio


def shell(bench, script, **fields):
    bench.choose(driver="command", command=("sh", "-c", script), **fields)


async def test_the_program_gets_the_whole_prompt_each_time_and_its_role(bench):
    shell(bench, 'echo "$TOWLINE_ROLE"; cat')
    await bench.run()
    assert await bench.run("fix", message="second") == FinalText("fix\n# Role: fix\nFix the widget.")


async def test_a_failure_gives_the_end_of_standard_error(bench):
    shell(bench, "seq 100000 >&2; echo out of widgets >&2; exit 3")
    with pytest.raises(Problem, match=r"(?s)exited with code 3.*out of widgets$") as failure:
        await bench.run()
    assert len(str(failure.value)) < 2200


@pytest.mark.parametrize("setting", ["timeout_seconds", "silence_seconds"])
async def test_a_program_that_hangs_is_ended_and_the_limit_named(bench, setting):
    shell(bench, "sleep 600", **{setting: 0.2})
    with pytest.raises(Problem, match=f"agent.{setting}"):
        await bench.run()


async def test_a_script_anywhere_on_the_host_runs_without_its_neighbours(bench):
    script = bench.folder / "agent.sh"
    script.write_text(f"#!/bin/sh\nls {bench.folder}\n")
    script.chmod(0o755)
    (bench.folder / "private").touch()
    for message, command in enumerate([(str(script),), ("sh", str(script))]):
        bench.choose(driver="command", command=command)
        assert await bench.run(message=str(message)) == FinalText("agent.sh\n")


async def test_a_program_brings_its_virtual_environment(bench):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bench.folder / "env"], check=True)
    [packages] = bench.folder.glob("env/lib/*/site-packages")
    (packages / "mine.py").write_text("print('mine')")
    bench.choose(driver="command", command=(str(bench.folder / "env/bin/python"), "-m", "mine"))
    assert await bench.run() == FinalText("mine\n")


async def test_attachments_are_inlined_or_handed_over_as_files(bench):
    shell(bench, "cat; cat /attachments/*.png")
    media = (Media("run.log", "text/plain", "a\u200bb ```".encode()), Media("s.png", "image/png", b"PIXELS"))
    text = (await bench.run(media=media)).text
    assert "````text\nab ```\n````" in text
    assert text.endswith("PIXELS")


async def test_a_missing_program_is_named_before_any_run(bench):
    bench.choose(driver="command", command=("no-such-agent",))
    with pytest.raises(BadSetup, match=r"no-such-agent was not found.*agent\.command"):
        await bench.check()


async def test_a_strangers_text_needs_a_sandbox_and_a_hidden_login(bench):
    shell(bench, "echo ran", expose_login=True)
    with pytest.raises(Refusal, match="can read its own login"):
        await bench.run("triage", stranger=True)
    bench.choose(expose_login=False)
    assert await bench.run("triage", stranger=True) == FinalText("ran\n")
    bench.sandbox = Sandbox(SandboxSettings(env=("OPENAI_API_KEY=dummy",)))
    with pytest.raises(Refusal, match="can read its own login"):
        await bench.run("triage", stranger=True, message="with a key")
    bench.sandbox = Sandbox(SandboxSettings(enabled=False))
    with pytest.raises(Refusal, match="Without a sandbox"):
        await bench.run("triage", stranger=True)


async def test_a_damaged_session_says_how_to_start_over(bench):
    shell(bench, "echo ran")
    await bench.run()
    (bench.folder / "session" / "ledger.json").write_text("{")
    with pytest.raises(Refusal, match="restart-session"):
        await bench.run()
