"""Learns the operator's providers, logins and default model by asking their own OpenCode."""

import asyncio
import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from towline.agents.opencode.api import START_SECONDS, Api, Gone, Json, announced_url, connect
from towline.agents.opencode.program import Program, find, on_the_host
from towline.agents.opencode.repository import read_jsonc
from towline.errors import BadSetup, Problem
from towline.sandbox.cleanup import to_the_end

FRESH_SECONDS = 600
RENEW_AGAIN_SECONDS = 30
# OpenCode would take a forge token for a Copilot login.
_NOT_PASSED = ("TOWLINE_", "GITHUB_TOKEN", "GH_TOKEN")


@dataclass(frozen=True)
class Setup:
    program: Program
    default: str | None
    models: Mapping[str, Json] = field(repr=False)
    """Those of the providers that have a login, by `provider/model`."""
    providers: Mapping[str, Json] = field(repr=False)
    integrations: Mapping[str, Json] = field(repr=False)
    credentials: Mapping[str, Json] = field(repr=False)
    """The active one of each integration, without its refresh token."""
    agents: Mapping[str, Json] = field(repr=False)
    read_at: float = field(default_factory=time.time)


def _by_id(entries: list[Json]) -> dict[str, Json]:
    return {entry["id"]: entry for entry in entries}


def _name(model: Json) -> str:
    return f"{model['providerID']}/{model['id']}"


async def _refuse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError), closing(writer):
        await reader.readline()
        writer.write(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        await reader.read()


class Operator:
    def __init__(self, tools: Path, environ: Mapping[str, str]) -> None:
        self.environ = {name: value for name, value in environ.items() if not name.startswith(_NOT_PASSED)}
        self._tools = tools
        self._known: Setup | None = None
        self._renewed_at = 0.0
        self._lock = asyncio.Lock()

    def forget(self) -> None:
        """After a refusal, so that a new login or model is seen at the next try."""
        self._known = None

    async def setup(self, renew: Json | None = None) -> Setup:
        """`renew` is a model whose access token is running out."""
        async with self._lock:
            if renew and time.time() - self._renewed_at > RENEW_AGAIN_SECONDS:
                self._renewed_at = time.time()
            elif self._known and time.time() - self._known.read_at < FRESH_SECONDS:
                return self._known
            # Killed in the middle of renewing a token, OpenCode would lose the operator's login.
            discovery = asyncio.create_task(self._discover(renew))
            await to_the_end(asyncio.wait([discovery]))
            self._known = discovery.result()
            return self._known

    async def _discover(self, renew: Json | None) -> Setup:
        program = await find(self._tools, self.environ)
        try:
            async with asyncio.timeout(2 * START_SECONDS):
                if renew:
                    await self._renew(program, renew)
                return await self._read(program)
        except (Gone, TimeoutError) as error:
            said = str(error) or "no answer"
            raise BadSetup(f"OpenCode did not start ({said}). Run opencode once, and mend what it reports.") from None

    async def _read(self, program: Program) -> Setup:
        async with self._server(program, {}) as api:
            models = await api.get("model")
            paths = ("model/default", "provider", "integration", "credential", "agent")
            default, providers, integrations, credentials, agents = [await api.get(path) for path in paths]
        return Setup(
            program,
            _name(default) if default else None,
            {_name(model): model for model in models if model["enabled"] and model.get("type", "chat") == "chat"},
            _by_id(providers),
            _by_id(integrations),
            {each["integrationID"]: each["value"] | {"refresh": ""} for each in credentials if each["active"]},
            _by_id(agents),
        )

    async def _renew(self, program: Program, model: Json) -> None:
        # OpenCode renews a token as it is about to use it, and only its own database may hold the new pair.
        # So it is made to call the model at a port of ours that refuses, which costs nothing.
        async with await asyncio.start_server(_refuse, "127.0.0.1", 0) as decoy:
            ours = {"settings": {"baseURL": f"http://127.0.0.1:{decoy.sockets[0].getsockname()[1]}"}}
            overrides = {model["providerID"]: ours | {"models": {model["id"]: ours}}}
            async with self._server(program, overrides) as api:
                ask = {"prompt": ".", "model": {"providerID": model["providerID"], "id": model["id"]}}
                with suppress(Problem):
                    await api.call("POST", "experimental/generate/text", ask)

    @asynccontextmanager
    async def _server(self, program: Program, providers: Json) -> AsyncIterator[Api]:
        config = read_jsonc(self.environ.get("OPENCODE_CONFIG_CONTENT", ""), "OPENCODE_CONFIG_CONTENT")
        # Asking about models is no reason to start the operator's MCP servers.
        config["plugins"] = [*config.get("plugins", []), "-opencode.config.mcp"]
        known = config.setdefault("providers", {})
        known |= {name: known.get(name, {}) | override for name, override in providers.items()}
        password = secrets.token_urlsafe()
        env = self.environ | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_PASSWORD": password,
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        }
        with tempfile.TemporaryDirectory() as nowhere:
            async with on_the_host(program.serving(0), env, cwd=nowhere) as server:
                assert server.stdout
                async with connect(await announced_url(server.stdout), password) as api:
                    yield api
                await server.communicate(b"")
