"""A private OpenCode server in the sandbox, for one run or one visit."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from towline.agents.launch import in_a_fixed_folder, job_for, launch
from towline.agents.opencode.api import Api, Gone, Json, announced_url, connect
from towline.agents.opencode.repository import write_config_folder
from towline.agents.opencode.route import Route
from towline.agents.permissions import Policy
from towline.agents.protocol import Request
from towline.errors import Problem
from towline.sandbox import Gateway, Job, Mount, Sandbox

_SWITCHED_OFF = ("MODELS_FETCH", "AUTOUPDATE", "FREE_MODELS", "PROJECT_CONFIG", "FILEWATCHER", "CLAUDE_CODE")
_PLUGINS_OFF = (
    *("provider.ollama", "provider.lmstudio", "provider.vllm"),
    *("tools", "tool.schedule", "tool.artifact", "tool.image-generate", "browser", "config.mcp"),
)
SURPRISES = (LookupError, TypeError, ValueError, AttributeError)
"""What comes of a reply in another shape, from a later OpenCode or from one that the agent has bent."""
_BUILT_IN_AGENTS = ("build", "plan", "general", "explore")
_AGENT_KEYS = ("system", "description", "steps", "permissions")


@dataclass(frozen=True)
class Server:
    api: Api
    policy: Policy
    socket: Path
    password: str = field(repr=False)


def _config(request: Request, route: Route, gateway: Gateway | None) -> Json:
    may_ask = {"permissions": [{"action": "question", "resource": "*", "effect": "allow"}]}
    agents: Json = {"title": {"disabled": True}, "general": may_ask, "explore": may_ask}
    name = request.agent.name
    if name and name not in _BUILT_IN_AGENTS and (own := route.setup.agents.get(name)):
        agents[name] = {key: own[key] for key in _AGENT_KEYS if key in own} | {"mode": "primary"}
    return {
        "model": route.name,
        "providers": route.provider(gateway),
        "agents": agents,
        "plugins": [f"-opencode.{plugin}" for plugin in _PLUGINS_OFF],
        "update": "disable",
        "share": "disabled",
        "websearch": False,
        "snapshots": False,
        "experimental": {"location_idle_timeout": False},
    }


def _job(request: Request, sandbox: Sandbox, route: Route, gateway: Gateway | None, password: str) -> Job:
    """Only the database outlasts it. Anything else that was kept could hold a plugin that the agent wrote."""
    data = Mount(request.state / "opencode", Path("/opt/towline-agent/data"), writable=True)
    config = Mount(request.state / "config", Path("/opt/towline-agent/config"))
    data.source.mkdir(exist_ok=True)
    write_config_folder(config.source, request.repository_files)
    env = {f"OPENCODE_DISABLE_{switch}": "1" for switch in _SWITCHED_OFF} | {
        "OPENCODE_PASSWORD": password,
        "OPENCODE_DB": str(sandbox.inside(data) / "opencode.db"),
        "OPENCODE_CONFIG_DIR": str(sandbox.inside(config)),
        "OPENCODE_CONFIG_CONTENT": json.dumps(_config(request, route, gateway)),
    }
    mounts, port = [data, config], sandbox.free_port()
    if not gateway:
        env |= route.exposed_variables()
        mounts += route.exposed_files()
    elif not route.credential(gateway):
        # Loading the catalogue of all models is half of OpenCode's start, and ours is declared in full.
        (config.source / "no-models").write_text("{}")
        env["OPENCODE_MODELS_PATH"] = str(sandbox.inside(config) / "no-models")
    job = in_a_fixed_folder(job_for(request, sandbox, route.setup.program.serving(port), mounts), request)
    return replace(job, env={**job.env, **env}, gateway=gateway, inward_port=port)


@asynccontextmanager
async def serve(request: Request, sandbox: Sandbox, route: Route, gateway: Gateway | None) -> AsyncIterator[Server]:
    password = secrets.token_urlsafe()
    job = _job(request, sandbox, route, gateway, password)
    async with launch(sandbox, job) as running:
        socket = running.process.socket
        assert job.workspace and socket
        try:
            async with connect(await announced_url(running.process.stdout), password, socket) as api:
                # A stored login beats the configured key, and the one from the last run has been revoked.
                for stale in await api.get("credential"):
                    await api.call("DELETE", f"credential/{stale['id']}")
                if credential := route.credential(gateway):
                    await api.call("POST", "credential", credential)
                yield Server(api, Policy.of(request, sandbox, job.workspace), socket, password)
        except Gone:
            raise await running.failure("OpenCode") from None
        except SURPRISES as error:
            raise unreadable(error) from error


def unreadable(error: Exception) -> Problem:
    return Problem(f"OpenCode sent something that Towline cannot read ({error!r})")
