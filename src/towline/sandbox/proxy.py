"""A job's only way out: an HTTP proxy that applies the address rule, and plain forwards to what is listed."""

import asyncio
import base64
import re
import socket
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import h11

from towline.errors import BadSetup
from towline.sandbox.addresses import Address, Endpoint, objection, plain
from towline.sandbox.wire import Denied, Exchange, Stream, pour, splice

CONNECT_SECONDS = 10
HOST = r"[\w.-]+|\[[\da-fA-F:.]+\]"
NOT_PASSED_ON = {b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"expect"}


async def resolve(wanted: Endpoint) -> list[Address]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(*wanted, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def is_own(address: Address) -> bool:
    """Asked of the kernel each time, since addresses come and go. No packet is sent."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as test:
            test.bind((str(address), 0))
            test.connect(test.getsockname())  # Where any address may be bound, a foreign one fails here.
    except OSError:
        return False
    return True


async def _connect(wanted: Endpoint, addresses: Sequence[Address]) -> Stream:
    """By address: a second look-up could give another answer than the one that was judged."""
    cause = "the name is unknown"
    for address in addresses:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await asyncio.open_connection(str(address), wanted.port)
        except OSError as error:
            cause = error.strerror or "no answer"
    raise Denied(502, f"Cannot reach {wanted}: {cause}")


async def forward(destination: Endpoint, stream: Stream) -> None:
    with suppress(Denied):
        far = await _connect(destination, await resolve(destination))
        with closing(far[1]):
            await splice(stream, far)


def _outer_proxy(environ: Mapping[str, str], name: str) -> SplitResult | None:
    if not (value := (environ.get(name.lower()) or environ.get(name) or "").strip()):
        return None
    with suppress(ValueError):
        url = urlsplit(value if "://" in value else f"http://{value}")
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url
    raise BadSetup(f"{name} should look like http://proxy.example:3128. The sandbox cannot use other kinds of proxy.")


def _login(outer: SplitResult) -> list[tuple[bytes, bytes]]:
    pair = unquote(f"{outer.username}:{outer.password or ''}").encode()
    return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(pair))] if outer.username else []


def _destination(request: h11.Request) -> tuple[Endpoint, str]:
    """Where to connect, and the path to ask for there."""
    with suppress(ValueError):
        target = request.target.decode("ascii")
        if request.method == b"CONNECT" and re.fullmatch(rf"({HOST}):\d+", target):
            return Endpoint.parse(target), ""
        if request.method != b"CONNECT" and (url := re.fullmatch(rf"http://({HOST})(:\d+)?(/.*)?", target)):
            return Endpoint.parse(url[1] + (url[2] or ":80")), url[3] or "/"
    raise Denied(400, "This is a proxy: send CONNECT host:port, or a request for an http:// URL")


class Proxy:
    def __init__(self, listed: Collection[Endpoint], environ: Mapping[str, str]) -> None:
        self._listed = listed
        self._outer = {True: _outer_proxy(environ, "HTTPS_PROXY"), False: _outer_proxy(environ, "HTTP_PROXY")}
        self._direct = {"no": environ.get("no_proxy") or environ.get("NO_PROXY") or ""}

    async def serve(self, stream: Stream) -> None:
        exchange = Exchange(stream)
        try:
            request = await exchange.request()
            wanted, path = _destination(request)
            far, outer = await self._reach(wanted, tunnel=not path)
            with closing(far[1]):
                if path:
                    await _relay(exchange, request, wanted, path, far, outer)
                else:
                    await _tunnel(exchange, wanted, far, outer)
        except Denied as denied:
            # After CONNECT, clients show only the status line.
            reason = re.sub(r"[^ -~]", "?", f"Towline sandbox: {denied}").encode()
            await exchange.reply(denied.status, b"text/plain", reason + b"\n", reason)

    async def _reach(self, wanted: Endpoint, *, tunnel: bool) -> tuple[Stream, SplitResult | None]:
        addresses = await resolve(wanted)
        own = [address for address in map(plain, addresses) if is_own(address)]
        if reason := objection(wanted, addresses, self._listed, own):
            raise Denied(403, reason)
        outer = self._outer[tunnel]
        is_private = addresses and objection(wanted, addresses, (), own)
        if not outer or is_private or proxy_bypass_environment(str(wanted), self._direct):
            return await _connect(wanted, addresses), None
        secure = outer.scheme == "https"
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                port = outer.port or (443 if secure else 80)
                return await asyncio.open_connection(outer.hostname, port, ssl=secure or None), outer
        except OSError as error:
            raise Denied(502, f"Cannot reach the operator's proxy at {outer.hostname}") from error


async def _tunnel(exchange: Exchange, wanted: Endpoint, far: Stream, outer: SplitResult | None) -> None:
    if outer:
        name = str(wanted).encode()
        request = h11.Request(method="CONNECT", target=name, headers=[(b"Host", name), *_login(outer)])
        far[1].write(h11.Connection(h11.CLIENT).send(request))
        head = b""
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            head = await far[0].readuntil(b"\r\n\r\n")
        if not re.match(rb"HTTP/1\.[01] 2", head):
            raise Denied(502, f"The operator's proxy refused {wanted} ({head[9:12].decode('latin-1')})")
    exchange.writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
    far[1].write(exchange.http.trailing_data[0])
    await splice((exchange.reader, exchange.writer), far)


async def _relay(
    exchange: Exchange, request: h11.Request, wanted: Endpoint, path: str, far: Stream, outer: SplitResult | None
) -> None:
    if request.method.upper() == b"TRACE":
        raise Denied(405, "TRACE could echo the login of the operator's proxy")
    host = str(wanted).removesuffix(":80")
    headers = [(b"Host", host.encode()), (b"Connection", b"close"), *(_login(outer) if outer else [])]
    headers += [(name, value) for name, value in request.headers.raw_items() if name.lower() not in NOT_PASSED_ON]
    if any(name == b"transfer-encoding" for name, _ in request.headers):
        headers = [(name, value) for name, value in headers if name.lower() != b"content-length"]
    client = h11.Connection(h11.CLIENT)
    target = f"http://{host}{path}" if outer else path
    far[1].write(client.send(h11.Request(method=request.method, target=target, headers=headers)))
    async for chunk in exchange.body():
        far[1].write(client.send(h11.Data(data=chunk)))
        await far[1].drain()
    far[1].write(client.send(h11.EndOfMessage()))
    await pour(far[0], exchange.writer)
