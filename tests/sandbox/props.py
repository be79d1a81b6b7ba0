"""Files, programs and loopback servers for the sandbox's tests."""

import asyncio
import sys
from contextlib import asynccontextmanager, closing
from pathlib import Path

PYTHON = str(Path(sys.executable).resolve())


def write(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)
    return folder


@asynccontextmanager
async def listening(handle):
    """Yields the port of a server on loopback."""
    calls = []

    async def serve(reader, writer):
        calls.append(asyncio.current_task())
        with closing(writer):
            try:
                await handle(reader, writer)
            except (asyncio.CancelledError, asyncio.IncompleteReadError, ConnectionError):
                return

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls)


async def read_request(reader):
    line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value for name, _, value in (header.partition(": ") for header in lines)}
    return line, headers, await reader.readexactly(int(headers.get("content-length", 0)))


def serving(files, seen=None):
    async def handle(reader, writer):
        request = await read_request(reader)
        if seen is not None:
            seen.append(request)
        path = request[0].split()[1]
        body = files.get(path, "")
        body = body.encode() if isinstance(body, str) else body
        head = f"HTTP/1.1 {200 if path in files else 404} -\r\ncontent-length: {len(body)}\r\nconnection: close\r\n"
        writer.write(
            f"{head}content-type: {'text/html' if path.endswith('/') else 'text/plain'}\r\n\r\n".encode() + body
        )
        await writer.drain()

    return listening(handle)
