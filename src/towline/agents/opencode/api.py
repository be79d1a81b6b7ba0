"""A thin client for one OpenCode server."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from towline.agents.watch import clean_line
from towline.errors import Problem

Json = dict[str, Any]
START_SECONDS = 60
# A sandboxed server is the agent's to bend, so it must not be able to fill the daemon's memory.
MAX_BYTES = 64 * 1024 * 1024


class Gone(Problem):
    """The server hung up."""


async def announced_url(stdout: asyncio.StreamReader) -> str:
    """Waits until the server listens. `Gone` carries what it printed instead."""
    printed = b""
    with suppress(TimeoutError, ValueError):
        async with asyncio.timeout(START_SECONDS):
            while line := await stdout.readline():
                if line.startswith(b'{"url"'):
                    return str(json.loads(line)["url"])
                printed = (printed + line)[-2000:]
    raise Gone(clean_line(printed.decode(errors="replace")))


class Api:
    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client

    @asynccontextmanager
    async def _open(self, method: str, path: str, body: Json | None, query: Json) -> AsyncIterator[httpx2.Response]:
        try:
            async with self._client.stream(method, f"/api/{path}", json=body, params=query) as response:
                yield response
        except httpx2.HTTPError as error:
            raise Gone(f"OpenCode stopped answering ({type(error).__name__})") from None

    async def call(self, method: str, path: str, body: Json | None = None, /, **query: Any) -> Any:
        """The reply's `data`. None for an empty reply, and for something that is not there to get or delete."""
        content = bytearray()
        async with self._open(method, path, body, query) as response:
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > MAX_BYTES:
                    raise Problem(f"OpenCode's reply to {path} is over {MAX_BYTES >> 20} MB")
        if response.status_code == 204 or (response.status_code == 404 and method in ("GET", "DELETE")):
            return None
        if response.is_success:
            with suppress(ValueError, AttributeError):
                return json.loads(content).get("data")
        said = clean_line(content.decode(errors="replace"))
        raise Problem(f"OpenCode answered {method} {path} with {response.status_code}: {said}")

    async def get(self, path: str, /, **query: Any) -> Any:
        return await self.call("GET", path, **query)

    @asynccontextmanager
    async def events(self) -> AsyncIterator[AsyncIterator[Json]]:
        """Nothing that happens once the block is entered is missed."""
        async with self._open("GET", "event", None, {}) as response:
            events = _events(response)
            await anext(events)
            yield events


async def _events(response: httpx2.Response) -> AsyncIterator[Json]:
    pending = bytearray()
    with suppress(httpx2.HTTPError):
        async for chunk in response.aiter_raw():
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                for line in lines:
                    if line.startswith(b"data:"):
                        yield json.loads(line[5:])
            elif len(pending) > MAX_BYTES:
                break
    raise Gone("OpenCode's event stream ended")


@asynccontextmanager
async def connect(url: str, password: str, socket: Path | None = None) -> AsyncIterator[Api]:
    # It is plain HTTP on this machine, and loading the trusted certificates takes longer than the calls.
    transport = httpx2.AsyncHTTPTransport(uds=str(socket) if socket else None, verify=False)
    async with httpx2.AsyncClient(
        base_url=url,
        auth=("opencode", password),
        headers={"Accept-Encoding": "identity"},
        transport=transport,
        timeout=None,
        trust_env=False,
    ) as client:
        yield Api(client)
