"""An operator's machine in a scratch folder, with real agents and a scripted model."""

import asyncio
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from tests.parts import PATH, TOOLS, need
from towline.agents import Agents
from towline.agents.protocol import Media, Request
from towline.home import Home
from towline.sandbox import Sandbox
from towline.settings.model import AgentChoice, SandboxSettings

AGENTS_PATH = os.pathsep.join([str(TOOLS / "node22" / "bin"), str(TOOLS / "acp" / "node_modules" / ".bin"), PATH])
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de0000000c49444154789c63f8cfc0000003010100c9fe92ef"
    "0000000049454e44ae426082"
)
SCREENSHOT = Media("screen.png", "image/png", PNG)


def operator_environment(model, folder):
    return {"PATH": AGENTS_PATH, "HOME": str(folder), **model.environment(folder)}


class Bench:
    def __init__(self, folder, model, agents):
        need("bwrap")
        self.folder, self.model, self.agents = folder, model, agents
        self.choice = AgentChoice()
        self.sandbox = Sandbox(SandboxSettings())
        self.workspace = folder / "clone"
        subprocess.run(["git", "init", "-q", self.workspace], check=True)
        self.charges, self.activity, self.calls_paid = [], [], 1000

    def as_new_operator(self, **variables):
        self.environ = operator_environment(self.model, self.folder / "operator") | variables
        self.agents = Agents(Home(self.folder / "home"), self.environ)

    def choose(self, **fields):
        self.choice = self.choice.model_copy(update=fields)

    def use_preset(self, preset):
        program = {"claude": "claude-agent-acp", "codex": "codex-acp", "gemini": "gemini"}[preset]
        need(shutil.which(program, path=AGENTS_PATH) or program)
        self.choose(driver="acp", preset=preset)

    async def charge(self, charge):
        self.charges.append(charge)
        return len(self.charges) < self.calls_paid

    def request(self, role="dev", **fields):
        usual = Request(
            role=role,
            agent=self.choice,
            session="round-1",
            message="first",
            prompt=f"# Role: {role}\nFix the widget.",
            follow_up=f"# Role: {role}\nOne more thing.",
            state=self.folder / "session",
            workspace=None if role == "plan" else self.workspace,
            readable=(),
            cache=None,
            charge=self.charge,
            activity=self.activity.append,
        )
        return replace(usual, **fields)

    async def run(self, role="dev", **fields):
        return await self.agents.run(self.request(role, **fields), self.sandbox)

    async def check(self):
        return await self.agents.check(self.choice, self.sandbox)

    @property
    def results(self):
        return self.model.requests[-1].results


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def processes_with(mark):
    found = []
    for listing in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [listing.parent.name] if mark.encode() in listing.read_bytes() else []
        except OSError:
            continue
    return found
