"""Runs a real engine against the stand-in, in a scratch home, for the demo."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.resources import read_text
from pathlib import Path

import tomlkit
from httpx2 import Client

from towline.agents import install_opencode
from towline.agents.opencode.program import PACKAGE, NoOpenCode, find
from towline.engine.service import serving
from towline.home import Home
from towline.operations.setup.casting import Cast
from towline.operations.setup.playing import Play
from towline.rehearsal import demo, standin
from towline.rehearsal.demo.maintainer import USERS, Maintainer
from towline.rehearsal.demo.screen import Screen
from towline.sandbox import Sandbox
from towline.settings.load import FILE_NAME, load
from towline.settings.model import ROLES, Settings

POLL_SECONDS = 0.25


@contextmanager
def variables(environ: Mapping[str, str]) -> Iterator[None]:
    """The engine runs in this process, so that nothing outlives the demo, and it reads the process's variables."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(environ)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


async def _equip(settings: Settings, tools: Path, environ: Mapping[str, str], screen: Screen) -> None:
    # The sandbox first: nobody should wait for a download only to learn that it cannot be used.
    await Sandbox(settings.sandbox).probe()
    if any(settings.agent_for(role).driver == "opencode" for role in ROLES):
        try:
            await find(tools, environ)
        except NoOpenCode:
            screen.say(f"Fetching {PACKAGE} with npm into {tools}. It is kept for next time.")
            await install_opencode(tools)


@asynccontextmanager
async def staged(cast: Cast, screen: Screen) -> AsyncIterator[Play]:
    tools = Home.find().tools
    screen.panel("Towline demo", read_text(demo, "intro.md" if cast.is_scripted else "intro_own.md"))
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="towline-demo-"))).resolve()
        url = stack.enter_context(standin.running(scratch / "forge", USERS))
        http = stack.enter_context(Client(base_url=url, trust_env=False, timeout=60))
        maintainer = Maintainer(http, cast.name, scratch / "clone")
        config = scratch / FILE_NAME
        config.write_text(tomlkit.dumps(cast.config(maintainer.repo, url)), encoding="utf-8")
        environ = stack.enter_context(cast.environment(scratch))
        await _equip(load(config), tools, environ, screen)
        await asyncio.to_thread(maintainer.publish, cast.project)

        stack.enter_context(variables(environ))
        home = Home.find()
        home.create()
        home.tools.symlink_to(tools)
        engine = await stack.enter_async_context(serving(home, [config], slots=2, poll=POLL_SECONDS))
        yield Play(cast, engine, maintainer, screen)
