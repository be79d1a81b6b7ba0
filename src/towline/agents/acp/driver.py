"""One run of an ACP agent."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import acp
from acp.client.connection import ClientSideConnection

from towline.agents.acp.client import Client
from towline.agents.acp.conversation import Conversation
from towline.agents.acp.login import Login, find_login
from towline.agents.acp.presets import OLDEST_NODE, PRESETS, Arrangement, Occasion, Preset
from towline.agents.acp.wire import Wire
from towline.agents.briefing import Briefing
from towline.agents.launch import (
    EXPOSED,
    Running,
    in_a_fixed_folder,
    job_for,
    launch,
    locate,
    mountable,
    refuse_stranger,
)
from towline.agents.permissions import Policy
from towline.agents.protocol import Request
from towline.agents.watch import Watch, clean_line
from towline.errors import BadSetup, Problem, Refusal
from towline.sandbox import HOME, Gateway, Job, Mount, Price, Process, Sandbox
from towline.sandbox.toolchains import needed_by
from towline.settings.model import AgentChoice

_ALIASES = ("default", "opus", "sonnet", "haiku", "auto", "pro", "flash")
_AUTH_REQUIRED = -32000


class Acp:
    def __init__(self, environ: Mapping[str, str], price_of: Callable[[str], Awaitable[Price | None]]) -> None:
        self._environ = environ
        self._price_of = price_of

    def _argv(self, choice: AgentChoice, preset: Preset | None) -> list[str]:
        argv = choice.command or (preset.argv if preset else ())
        remedy = f"Install it with: npm install -g {preset.package}" if preset else "Correct agent.command."
        return [locate(argv, self._environ, remedy), *argv[1:]]

    def _node(self, preset: Preset) -> Path:
        return Path(locate(["node"], self._environ, f"{preset.title} needs Node.js {OLDEST_NODE}.")).resolve()

    def _with_node(self, job: Job, preset: Preset) -> Job:
        node = self._node(preset)
        if str(node) == os.path.realpath(shutil.which("node") or ""):
            return job  # A job's PATH is the daemon's.
        needed = [Mount(path) for path in mountable(needed_by(node, Path.home()))]
        return replace(job, mounts=[*job.mounts, *needed], path=[node.parent])

    async def check(self, choice: AgentChoice, sandbox: Sandbox) -> str:
        preset = PRESETS.get(choice.preset or "")
        program = self._argv(choice, preset)[0]
        exposed = "" if find_login(choice, preset, self._environ).header else f" ({EXPOSED})"
        if not preset:
            return f"ACP agent {program}{exposed}"
        version = (await sandbox.run(self._with_node(Job(["node", "--version"]), preset), timeout=30)).stdout.strip()
        major = version.removeprefix("v").partition(".")[0]
        if not choice.command and not (major.isdigit() and int(major) >= OLDEST_NODE):
            raise BadSetup(
                f"{preset.title} needs Node.js {OLDEST_NODE}, and found {version or 'none'}. Put it on PATH."
            )
        return f"{preset.title}, {_model(choice, preset)}{exposed}"

    async def run(self, briefing: Briefing, sandbox: Sandbox, watch: Watch) -> str:
        briefing.offer_skills()
        request = briefing.request
        preset = PRESETS.get(request.agent.preset or "")
        login = find_login(request.agent, preset, self._environ)
        if not login.header:
            refuse_stranger(request)
        job = in_a_fixed_folder(job_for(request, sandbox, self._argv(request.agent, preset)), request)
        assert job.workspace
        policy = Policy.of(request, sandbox, job.workspace)
        async with AsyncExitStack() as stack:
            login.remember_tokens()
            stack.callback(login.remember_tokens)  # The agent may have renewed them.
            gateway, arrangement = None, Arrangement()
            if preset:
                model = _model(request.agent, preset)
                if login.header:
                    gateway = await stack.enter_async_context(await self._gateway(preset, model, login, watch))
                rules = [rule for rule in policy.rules if rule.effect != "allow"]
                base_url = gateway.base_url if gateway else None
                arrangement = preset.arrange(Occasion(request.role, model, policy.places.workspace, base_url, rules))
                job = self._with_node(job, preset)
            job = _furnished(job, request, preset, arrangement, login, gateway)
            running = await stack.enter_async_context(launch(sandbox, job))
            client = Client(policy, watch, None if gateway else request.agent.model or Path(job.argv[0]).name)
            wire = Wire(running.process, watch)
            agent = acp.connect_to_agent(cast(acp.Client, client), wire, use_unstable_protocol=True)
            conversation = Conversation(agent, client, briefing, arrangement, policy)
            stack.push_async_callback(_hang_up, agent, conversation, running.process, arrangement.goodbye_seconds)
            async with watch.guard(gateway), _explaining(running, preset.title if preset else "The agent"):
                return await conversation.take_turn(watch)

    async def _gateway(self, preset: Preset, model: str, login: Login, watch: Watch) -> Gateway:
        price = await self._price_of(f"{preset.provider}/{model}")
        prices = {model + suffix: price for suffix in preset.model_suffixes}
        return Gateway(login.url, login.headers, prices, watch.count)


@asynccontextmanager
async def _explaining(running: Running, name: str) -> AsyncIterator[None]:
    try:
        yield
    except ConnectionError:
        raise await running.failure(name) from None
    except acp.RequestError as error:
        said = clean_line(f"{error} {error.data or ''}")
        if error.code == _AUTH_REQUIRED:
            raise Refusal(f"The agent is not logged in ({said}). Log in to it again.") from None
        raise Problem(f"The agent failed: {said}") from None
    except ValueError as error:
        raise Problem(f"The agent's reply is not valid ACP: {clean_line(str(error))}") from None


def _model(choice: AgentChoice, preset: Preset) -> str:
    model = (choice.model or preset.model).strip().removeprefix(f"{preset.provider}/")
    if model.lower() in _ALIASES:
        raise BadSetup(
            f'"{model}" is a nickname, which has no price. Set agent.model to a name such as {preset.model}.'
        )
    return model


async def _hang_up(agent: ClientSideConnection, conversation: Conversation, process: Process, seconds: float) -> None:
    """Agents write their history lazily. Killed at once, one would forget its own last question or answer."""
    with suppress(OSError, TimeoutError):
        async with asyncio.timeout(seconds):
            await conversation.interrupt()
            process.stdin.close()
            await process.wait()
    process.end()
    with suppress(OSError):
        await agent.close()


def _furnished(
    job: Job, request: Request, preset: Preset | None, arrangement: Arrangement, login: Login, gateway: Gateway | None
) -> Job:
    """With the agent's settings, login and earlier conversations in its home."""
    # Nothing says where an unknown agent keeps its conversations, so the usual folder for data is kept.
    history = Mount(request.state / "history", HOME / (preset.history if preset else ".local/share"), writable=True)
    history.source.mkdir(exist_ok=True)
    mounts, env = [*job.mounts, history], {**job.env, **arrangement.env}
    for path, text in arrangement.files.items():
        (file := request.state / Path(path).name).write_text(text)
        mounts.append(Mount(file, HOME / path))
    if preset and gateway:
        env |= {login.variable: gateway.token, preset.url_variable: gateway.base_url}
    elif preset and login.file:
        # The file itself: a copy that renewed its token would strand the operator's own login.
        mounts.append(Mount(login.file, HOME / preset.login_file, writable=True))
    return replace(job, mounts=mounts, env=env, gateway=gateway)
