"""Holds the model key outside the sandbox, and counts what is spent with it."""

import asyncio
import json
import re
import secrets
import socket
from collections.abc import Awaitable, Callable, Mapping
from typing import Self
from urllib.parse import parse_qs, urlsplit

import httpx2

from towline.errors import BadSetup, Outage, Problem
from towline.sandbox.addresses import is_loopback
from towline.sandbox.calls import VERSION, Call, Revise, admit
from towline.sandbox.cleanup import to_the_end
from towline.sandbox.meter import error_in, events_in, measure
from towline.sandbox.redaction import Redactor
from towline.sandbox.upstream import UpstreamFailure, failure_in_stream, failure_of
from towline.sandbox.usage import Price, Usage
from towline.sandbox.wire import Denied, Exchange, Stream, Switchboard

BODY_LIMIT = 64 * 1024 * 1024
CALLS_AT_ONCE = 4  # Cost is known only afterwards, so this is how many calls can overshoot a budget.
GRACE_SECONDS = 1.0
TIMEOUT = httpx2.Timeout(900, connect=30)
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
REPLY_HEADERS = re.compile(
    rb"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|[\w-]*ratelimit[\w-]*", re.I
)
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.LocalProtocolError)


class Gateway:
    """One run's way to its model: `async with Gateway(...) as gateway`, then `Job(gateway=gateway)`.

    The agent uses `base_url` in place of `upstream`, and `token` as its API key. `auth` gives the headers that carry
    the real credential, afresh for each call. `on_usage` hears of every call; once it answers False, `exhausted` is set
    and further calls are refused. Leaving the block revokes the token and waits until every call has been reported.
    `revise` may change each text in a request.
    """

    port: int
    base_url: str

    def __init__(
        self,
        upstream: str,
        auth: Callable[[], Awaitable[Mapping[str, str]]],
        models: Mapping[str, Price | None],
        on_usage: Callable[[Usage], Awaitable[bool]],
        revise: Revise = str,
    ) -> None:
        self.token = "towline-run-" + secrets.token_hex(16)
        self.exhausted = asyncio.Event()
        self.failure: UpstreamFailure | None = None
        """Why the provider turned down the latest call; None again once one succeeds."""
        self.cost_usd = 0.0
        self._upstream = urlsplit(upstream.strip())
        if self._upstream.scheme not in ("http", "https") or not self._upstream.hostname:
            raise BadSetup("The model provider's base URL should start with https:// and name a host.")
        self._prefix = self._upstream.path.rstrip("/")
        self._auth, self._models, self._on_usage = auth, dict(models), on_usage
        self._revise = revise
        self._switchboard = Switchboard()
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)
        self._ledger = asyncio.Lock()
        self._unrecorded: Exception | None = None
        self._open = False

    async def __aenter__(self) -> Self:
        local = is_loopback(self._upstream.hostname or "")
        self._client = httpx2.AsyncClient(timeout=TIMEOUT, trust_env=not local)
        listener = socket.create_server(("127.0.0.1", 0))
        self.port = listener.getsockname()[1]
        self.base_url = f"http://127.0.0.1:{self.port}{self._prefix}"
        self._switchboard.listen(listener, self._serve)
        self._open = True
        return self

    async def __aexit__(self, failing: object, *_: object) -> None:
        self._open = False
        await to_the_end(self._close())
        if self._unrecorded and not failing:
            raise self._unrecorded

    async def _close(self) -> None:
        await self._switchboard.close(GRACE_SECONDS)
        await self._client.aclose()

    async def _serve(self, stream: Stream) -> None:
        exchange = Exchange(stream)
        try:
            request = await exchange.request()
            method, target = request.method.decode(), request.target.decode("latin-1")
            headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}
            self._check_token(headers, target)
            target = target.removeprefix(self._prefix)
            if method == "GET" and re.fullmatch(VERSION + r"/models(\?.*)?", target):
                listed = [{"id": model, "object": "model"} for model in self._models]
                await exchange.reply(200, b"application/json", json.dumps({"object": "list", "data": listed}).encode())
                return
            async with self._turns:
                call = admit(method, target, headers, await _body(exchange), self._models, self._revise)
                await self._forward(call, exchange)
        except Denied as denied:
            error = {"type": "error", "error": {"type": "towline_gateway", "message": str(denied)}}
            await exchange.reply(denied.status, b"application/json", json.dumps(error).encode())

    def _check_token(self, headers: Mapping[str, str], target: str) -> None:
        offered = [headers.get(name, "").rpartition(" ")[2] for name in KEY_HEADERS]
        offered += parse_qs(target.partition("?")[2]).get("key", [])
        if not any(secrets.compare_digest(key.encode(), self.token.encode()) for key in offered):
            raise Denied(401, "Use this run's token as the API key.")

    async def _credential(self) -> dict[str, str]:
        try:
            return {name.lower(): value.strip() for name, value in (await self._auth()).items()}
        except Problem as problem:
            if isinstance(problem, Outage):
                self.failure = UpstreamFailure("outage", str(problem), retry_after=problem.retry_after)
            else:
                self.failure = UpstreamFailure("auth", str(problem))
            raise Denied(503 if isinstance(problem, Outage) else 401, "Towline has no usable login.") from problem

    async def _forward(self, call: Call, exchange: Exchange) -> None:
        async with self._ledger:  # A report under way may be the one that ends the budget.
            if self.exhausted.is_set() or not self._open:
                raise Denied(402, "This run's budget is spent.")
        auth = await self._credential()
        redactor = Redactor(auth)
        url = f"{self._upstream.scheme}://{self._upstream.netloc}{self._prefix}{call.target}"
        if self._upstream.query:
            url += ("&" if "?" in call.target else "?") + self._upstream.query
        headers = {**call.headers, "content-type": "application/json", **auth}
        reply, response = bytearray(), None
        billed, whole = not call.free, False
        try:
            async with self._client.stream("POST", url, headers=headers, content=call.body) as response:
                billed = billed and response.is_success
                whole = await _pass_on(response, exchange, redactor, reply)
        except httpx2.HTTPError as error:
            billed = billed and not isinstance(error, NEVER_SENT)
            self.failure = self._unreachable(error, redactor)
            if response is None:
                raise Denied(502, self.failure.message) from error
        finally:
            events = events_in(bytes(reply))
            if response is not None and not response.is_success:
                self.failure = failure_of(response.status_code, response.headers, bytes(reply))
            elif whole:
                self.failure = failure_in_stream(event) if (event := error_in(events)) else None
            if billed and (usage := measure(call, events, self._models[call.model], whole=whole)):
                await to_the_end(self._report(usage))
        if whole:
            exchange.end()

    def _unreachable(self, error: httpx2.HTTPError, redactor: Redactor) -> UpstreamFailure:
        if isinstance(error, httpx2.LocalProtocolError):  # Its text would quote the header.
            return UpstreamFailure("auth", "The model key holds characters that cannot be sent. Enter it again.")
        cause = redactor.clean(str(error).encode()).decode() or type(error).__name__
        return UpstreamFailure("outage", f"No complete answer from {self._upstream.hostname}: {cause}")

    async def _report(self, usage: Usage) -> None:
        async with self._ledger:
            self.cost_usd += usage.cost_usd
            try:
                may_go_on = await self._on_usage(usage)
            except Exception as error:  # Spending that cannot be recorded must stop.
                self._unrecorded, may_go_on = error, False
            if not may_go_on:
                self.exhausted.set()


async def _body(exchange: Exchange) -> bytes:
    body = bytearray()
    async for chunk in exchange.body():
        body += chunk
        if len(body) > BODY_LIMIT:
            raise Denied(413, f"A model call may hold up to {BODY_LIMIT >> 20} MB.")
    return bytes(body)


async def _pass_on(response: httpx2.Response, exchange: Exchange, redactor: Redactor, reply: bytearray) -> bool:
    """Never waits for the agent: by stalling or hanging up it could keep the final count from us."""
    headers = [(name, redactor.clean(value)) for name, value in response.headers.raw if REPLY_HEADERS.fullmatch(name)]
    exchange.begin(response.status_code, headers)
    async for chunk in response.aiter_bytes():
        reply += (clean := redactor.feed(chunk))
        exchange.write(clean)
        if len(reply) > BODY_LIMIT:
            return False
    reply += redactor.rest()
    exchange.write(redactor.rest())
    return True
