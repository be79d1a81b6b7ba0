"""Lets OpenCode's own terminal UI into a sandboxed session."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from towline.agents.ledger import Ledger, claim
from towline.agents.opencode.driver import ADDRESS, OpenCode
from towline.agents.opencode.session import Session, session_id
from towline.agents.protocol import Door, Request
from towline.agents.watch import TICK_SECONDS, Watch
from towline.errors import Refusal
from towline.sandbox import Sandbox

START_SECONDS = 10


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
    sink.close()


@asynccontextmanager
async def _forwarding(socket: Path) -> AsyncIterator[str]:
    """A loopback address for the socket, since the terminal UI takes only a URL."""
    ends: set[asyncio.StreamWriter] = set()

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ends.add(writer)
        with suppress(OSError):
            inner_reader, inner_writer = await asyncio.open_unix_connection(socket)
            await asyncio.gather(_copy(reader, inner_writer), _copy(inner_reader, writer))
        writer.close()
        ends.discard(writer)

    server = await asyncio.start_server(join, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for end in ends:
            end.close()


async def _address_of_run(state: Path) -> tuple[Path, str]:
    for _ in range(int(START_SECONDS / TICK_SECONDS)):
        with suppress(OSError, ValueError):
            socket, password = json.loads((state / ADDRESS).read_text())
            # One left by a daemon that was killed leads nowhere.
            (await asyncio.open_unix_connection(socket))[1].close()
            return Path(socket), password
        await asyncio.sleep(TICK_SECONDS)
    raise Refusal("The session is in use. Close the other `towline attach`, or try again in a moment.")


@asynccontextmanager
async def open_door(driver: OpenCode, request: Request, sandbox: Sandbox) -> AsyncIterator[Door]:
    if not request.state.is_dir():
        raise Refusal("The agent has not started on this yet, so there is no session to attach to.")
    async with AsyncExitStack() as stack:
        if stopped := stack.enter_context(claim(request.state)):
            route, _, server = await stack.enter_async_context(driver.serving(request, sandbox, Watch(request)))
            await Session(server, request).open(route.reference)
            ledger = Ledger.read(request.state)
            ledger.visited, ledger.by_hand = True, None
            ledger.save()
            socket, password = server.socket, server.password
        else:
            socket, password = await _address_of_run(request.state)
        program = (await driver.operator.setup()).program
        url = await stack.enter_async_context(_forwarding(socket))
        yield Door(str(program.path), url, password, session_id(request), running=not stopped)
