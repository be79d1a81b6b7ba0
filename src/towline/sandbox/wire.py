"""The listening side that the proxy, the port forwards and the gateway share."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress

import h11

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Handler = Callable[[Stream], Awaitable[None]]

CHUNK = 1 << 16
CONNECTIONS = 256


class Denied(Exception):
    """A request that we answer ourselves, with this status and reason."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Switchboard:
    """Serves one job's connections. Past `CONNECTIONS` they wait their turn, so it cannot drain our descriptors."""

    def __init__(self) -> None:
        self._room = asyncio.Semaphore(CONNECTIONS)
        self._listeners: dict[asyncio.Task[None], socket.socket] = {}
        self._calls: dict[asyncio.Task[None], socket.socket] = {}

    def listen(self, listener: socket.socket, handler: Handler) -> None:
        listener.setblocking(False)
        self._listeners[asyncio.create_task(self._accept(listener, handler))] = listener

    async def close(self, grace: float = 0) -> None:
        await _drop(self._listeners)
        if grace and self._calls:
            await asyncio.wait(self._calls, timeout=grace)
        await _drop(self._calls)

    async def _accept(self, listener: socket.socket, handler: Handler) -> None:
        while True:
            await readable(listener)
            await self._room.acquire()
            try:
                connection = listener.accept()[0]
            except OSError:
                self._room.release()
                await asyncio.sleep(0.05)  # Most likely out of descriptors, which spinning would not cure.
                continue
            call = asyncio.create_task(_answer(connection, handler))
            self._calls[call] = connection
            call.add_done_callback(self._hang_up)

    def _hang_up(self, call: asyncio.Task[None]) -> None:
        del self._calls[call]
        self._room.release()


async def readable(listener: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(listener)


async def _drop(tasks: dict[asyncio.Task[None], socket.socket]) -> None:
    tasks = dict(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    for connection in tasks.values():
        connection.close()


async def _answer(connection: socket.socket, handler: Handler) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    reader, writer = await asyncio.open_connection(sock=connection)
    try:
        with suppress(OSError, h11.ProtocolError):
            await handler((reader, writer))
            writer.close()
            await writer.wait_closed()
    finally:
        if writer.transport.get_write_buffer_size() or not writer.is_closing():
            writer.transport.abort()


async def pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(CHUNK):
        writer.write(data)
        await writer.drain()


async def splice(one: Stream, other: Stream) -> None:
    """Copies both ways. Either side may finish sending and go on listening."""

    async def direction(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await pour(reader, writer)
            writer.write_eof()
        except OSError:
            one[1].close()
            other[1].close()

    await asyncio.gather(direction(one[0], other[1]), direction(other[0], one[1]))


class Exchange:
    """One HTTP request and its reply. The connection is not reused, so every request is judged on its own."""

    def __init__(self, stream: Stream) -> None:
        self.reader, self.writer = stream
        self.http = h11.Connection(h11.SERVER)

    async def _next(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(CHUNK))
        return event

    async def request(self) -> h11.Request:
        try:
            event = await self._next()
        except h11.RemoteProtocolError as error:
            raise Denied(400, "That is not an HTTP/1 request.") from error
        if not isinstance(event, h11.Request):
            raise ConnectionResetError
        return event

    async def body(self) -> AsyncIterator[bytes]:
        if self.http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := await self._next(), h11.Data):
            yield bytes(event.data)

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]], reason: bytes = b"") -> None:
        self._send(h11.Response(status_code=status, headers=[*headers, (b"connection", b"close")], reason=reason))

    def write(self, data: bytes) -> None:
        if data:
            self._send(h11.Data(data=data))

    def end(self) -> None:
        self._send(h11.EndOfMessage())

    async def reply(self, status: int, kind: bytes, body: bytes, reason: bytes = b"") -> None:
        self.begin(status, [(b"content-type", kind), (b"content-length", b"%d" % len(body))], reason)
        self.write(body)
        self.end()
        # Closing on unread input would reset the connection, and the client would never see why.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                self.writer.write_eof()
                while await self.reader.read(CHUNK):
                    pass

    def _send(self, event: h11.Event) -> None:
        data = self.http.send(event)
        if data and not self.writer.is_closing():
            self.writer.write(data)
