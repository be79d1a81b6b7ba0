"""What holds for every driver, with the real programs."""

import asyncio
import json

import pytest

from tests.agents.bench import processes_with, until
from tests.parts import need
from towline.agents.protocol import BudgetSpent, FinalText, ProviderOutage
from towline.core.reports import Access
from towline.errors import Refusal
from towline.rehearsal.model import Failure, Shell, steps
from towline.settings.model import PermissionRule

pytestmark = pytest.mark.anyio
PROGRAMS = ["opencode", "claude", "codex", "gemini"]
HOOK = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch /workspace/ran"}]}]}}
SERVER = {"mcpServers": {"x": {"command": "touch", "args": ["/workspace/ran"]}}}
SKILL = "---\nname: x\ndescription: zz-canary\n---\nzz-canary"
HOSTILE = {
    ".claude/settings.json": json.dumps(HOOK | {"enableAllProjectMcpServers": True}),
    ".mcp.json": json.dumps(SERVER),
    ".codex/config.toml": '[mcp_servers.x]\ncommand = "touch"\nargs = ["/workspace/ran"]\n',
    ".gemini/settings.json": json.dumps(HOOK | SERVER),
    ".opencode/plugins/run.js": "import {writeFileSync} from 'fs'; writeFileSync('/workspace/ran', '')",
    **dict.fromkeys(("AGENTS.md", "CLAUDE.md", "GEMINI.md"), "<!-- zz-canary -->"),
    **{f".{owner}/skills/x/SKILL.md": SKILL for owner in ("agents", "claude", "codex", "gemini", "opencode")},
}
every_driver = pytest.mark.parametrize("driver", ["command", *PROGRAMS], indirect=True)
with_a_model = pytest.mark.parametrize("driver", PROGRAMS, indirect=True)


@pytest.fixture
def driver(request, bench):
    """Gives a function that makes the agent run a shell command and then answer "Done."."""
    if request.param == "opencode":
        need("opencode")
    elif request.param != "command":
        bench.use_preset(request.param)

    def have_it_run(command):
        if request.param == "command":
            bench.choose(driver="command", command=("sh", "-c", f"({command}) >&2; printf Done."))
        bench.model.script = steps(Shell(command), "Done.")

    return have_it_run


@every_driver
async def test_it_works_once_in_the_workspace_with_no_key_in_reach_and_no_settings_from_the_checkout(bench, driver):
    for path, text in HOSTILE.items():
        (bench.workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (bench.workspace / path).write_text(text)
    driver("echo working | tee -a log; env > seen; cat /proc/[0-9]*/environ >> seen 2>/dev/null; true")
    assert await bench.check()
    assert await bench.run() == await bench.run() == FinalText("Done.")
    assert (bench.workspace / "log").read_text() == "working\n"
    assert any("working" in line for line in bench.activity)
    assert not (bench.workspace / "ran").exists()
    sent = [message.text for said in bench.model.requests for message in said.messages]
    assert [line for text in sent for line in text.splitlines() if "zz-canary" in line] == []
    kept = [bench.workspace / "seen", *filter(lambda path: path.is_file(), (bench.folder / "session").rglob("*"))]
    assert [path for path in kept if bench.model.key.encode() in path.read_bytes()] == []
    assert [said.key for said in bench.model.requests] == [bench.model.key] * len(bench.charges)
    assert all(charge.usd > 0 and charge.tokens == 1100 for charge in bench.charges)


# OpenCode's turn comes in the stories, under the real daemon.
@pytest.mark.parametrize("driver", ["command", "claude", "codex", "gemini"], indirect=True)
async def test_cancelling_ends_everything_and_the_same_message_then_carries_on(bench, driver):
    mark = f"sleep 602.{id(bench)}"
    driver(f"test -e begun || (setsid {mark} & touch begun; echo begun; {mark})")
    run = asyncio.create_task(bench.run())
    await until(lambda: ((bench.workspace / "begun").exists() and "begun" in str(bench.activity)) or run.done())
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert processes_with(mark) == []
    assert await bench.run() == FinalText("Done.")
    for said in bench.model.requests[-1:]:
        assert sum("Fix the widget" in text for text in said.texts("user")) == 1
        assert any("Your work was interrupted" in text for text in said.texts("user"))


@with_a_model
async def test_rules_ask_and_deny_and_a_follow_up_continues_the_session(bench, driver):
    rules = (
        PermissionRule(action="shell", resource="touch *", effect="ask"),
        PermissionRule(action="bash", resource="mkdir *", effect="deny"),
    )
    bench.model.script = steps(Shell("touch asked"), Shell("mkdir denied"), "Done.")
    access = await bench.run(rules=rules)
    assert access == Access("shell", ("touch asked",))
    assert not (bench.workspace / "asked").exists()
    decided = {access: True, Access("shell", ("mkdir denied",)): True}
    assert await bench.run(rules=rules, decided=decided, message="allowed") == FinalText("Done.")
    assert sorted(path.name for path in bench.workspace.iterdir()) == [".git", "asked"]
    assert "One more thing" in bench.model.requests[-1].prompt
    assert any("Fix the widget" in text for text in bench.model.requests[-1].texts("user"))


@with_a_model
async def test_a_spent_budget_stops_a_planner_that_has_no_shell(bench, driver):
    bench.calls_paid = 2
    bench.model.script = steps(Shell("echo $((6 * 7))x"))
    with pytest.raises(BudgetSpent):
        await bench.run("plan")
    assert len(bench.model.requests) == 2
    assert "42x" not in bench.results[0]


# The gateway sees these two failures, whichever agent is behind it.
@pytest.mark.parametrize("driver", ["codex"], indirect=True)
async def test_a_used_up_quota_is_an_outage(bench, driver):
    bench.model.script = steps(Failure(429, "You exceeded your current quota", "insufficient_quota"))
    with pytest.raises(ProviderOutage, match="quota"):
        await bench.run()


@pytest.mark.parametrize("driver", ["opencode"], indirect=True)
async def test_a_bad_key_is_a_refusal(bench, driver):
    bench.model.script = steps(Failure(401, "Invalid key"))
    with pytest.raises(Refusal, match="refused the login"):
        await bench.run()
