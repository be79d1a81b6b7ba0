import asyncio
import json
import socket
from contextlib import asynccontextmanager

import httpx2
import pytest

from tests.sandbox.props import PYTHON, listening, read_request
from towline.errors import Refusal
from towline.sandbox import Gateway, Job, Price
from towline.sandbox.gateway import CALLS_AT_ONCE

pytestmark = pytest.mark.anyio

KEY = "the-real-model-key"
FIRST = b'data: {"choices":[{"delta":{"content":"Hello"}}]}\n\n'
LAST = b'data: {"choices":[],"usage":{"prompt_tokens":1000,"completion_tokens":100}}\n\ndata: [DONE]\n\n'
BODY = {"model": "m", "stream": True}


class Provider:
    """Sends `first`, waits for `go_on`, and sends `last`."""

    def __init__(self):
        self.head, self.first, self.last = "200 OK", FIRST, LAST
        self.go_on, self.seen, self.used = asyncio.Event(), [], asyncio.Queue()
        self.go_on.set()
        self.key, self.in_budget = KEY, True

    async def handle(self, reader, writer):
        self.seen.append(await read_request(reader))
        writer.write(f"HTTP/1.1 {self.head}\r\nconnection: close\r\n\r\n".encode() + self.first)
        await self.go_on.wait()
        writer.write(self.last)

    async def auth(self):
        if not self.key:
            raise Refusal("The login has expired.")
        return {"Authorization": f"Bearer {self.key}"}

    async def on_usage(self, usage):
        self.used.put_nowait(usage)
        if isinstance(self.in_budget, Exception):
            raise self.in_budget
        return self.in_budget

    @asynccontextmanager
    async def gateway(self, port=None):
        async with listening(self.handle) as own:
            url = f"http://127.0.0.1:{port or own}/api/v1/"
            async with Gateway(url, self.auth, {"m": Price(2, 10)}, self.on_usage) as gateway:
                yield gateway


@pytest.fixture
def provider():
    return Provider()


@asynccontextmanager
async def streaming(gateway, path="/chat/completions", method="POST", **request):
    request = {"json": BODY, "headers": {"authorization": f"Bearer {gateway.token}"}, **request}
    async with httpx2.AsyncClient() as client, client.stream(method, gateway.base_url + path, **request) as reply:
        yield reply


async def call(gateway, *args, **request):
    async with streaming(gateway, *args, **request) as reply:
        await reply.aread()
        return reply


async def test_a_job_calls_its_model_with_a_token_that_the_provider_never_sees(either, provider):
    script = "import sys, urllib.request as web; _, url, token, body = sys.argv\n"
    script += "print(web.urlopen(web.Request(url, body.encode(), {'x-api-key': token})).read().decode(), end='')"
    async with provider.gateway() as gateway:
        argv = [PYTHON, "-c", script, f"{gateway.base_url}/chat/completions", gateway.token, json.dumps(BODY)]
        done = await either.run(Job(argv, gateway=gateway), timeout=60)
    [(line, headers, body)] = provider.seen
    assert done.stdout.encode() == FIRST + LAST
    assert (line, headers["authorization"]) == ("POST /api/v1/chat/completions HTTP/1.1", f"Bearer {KEY}")
    assert gateway.token not in str(headers) and json.loads(body)["stream_options"] == {"include_usage": True}
    assert provider.used.get_nowait().cost_usd == gateway.cost_usd == pytest.approx(0.003)


async def test_a_reply_streams_and_is_counted_in_full_after_the_agent_hangs_up(provider):
    provider.go_on.clear()
    async with provider.gateway() as gateway:
        async with streaming(gateway) as reply:
            assert await anext(reply.aiter_lines()) == FIRST.decode().strip()
        provider.last = FIRST * 20_000 + LAST
        provider.go_on.set()
        usage = await provider.used.get()
    assert (usage.output_tokens, usage.estimated) == (100, False)


async def test_a_call_under_way_when_the_run_ends_is_estimated_and_the_token_dies(provider, monkeypatch):
    monkeypatch.setattr("towline.sandbox.gateway.GRACE_SECONDS", 0)
    provider.go_on.clear()
    async with provider.gateway() as gateway, streaming(gateway) as reply:
        await anext(reply.aiter_lines())
    usage = provider.used.get_nowait()
    assert usage.estimated and usage.cost_usd > 0 and gateway.failure is None


async def test_a_spent_budget_stops_even_a_burst_of_calls(provider):
    provider.in_budget = False
    async with provider.gateway() as gateway:
        replies = await asyncio.gather(*(call(gateway) for _ in range(20)))
        assert gateway.exhausted.is_set()
    assert len(provider.seen) == provider.used.qsize() <= CALLS_AT_ONCE
    assert sum(reply.status_code == 402 for reply in replies) == 20 - len(provider.seen)


async def test_spending_that_cannot_be_recorded_stops_the_run(provider):
    provider.in_budget = OSError("disk full")
    with pytest.raises(OSError, match="disk full"):
        async with provider.gateway() as gateway:
            assert [(await call(gateway)).status_code for _ in range(2)] == [200, 402]


async def test_refused_requests_never_reach_the_provider(provider, monkeypatch):
    monkeypatch.setattr("towline.sandbox.gateway.BODY_LIMIT", 1000)
    async with provider.gateway() as gateway:
        assert (await call(gateway, headers={"authorization": "Bearer guess"})).status_code == 401
        assert (await call(gateway, "/files")).status_code == 404
        assert (await call(gateway, json=None, content=b"\x1f\x8b")).status_code == 400
        assert (await call(gateway, json={"text": "x" * 500_000})).status_code == 413
        assert "may use m, not big" in (await call(gateway, json={"model": "big"})).json()["error"]["message"]
        assert (await call(gateway, "/models", "GET", json=None)).json()["data"][0]["id"] == "m"
    assert (provider.seen, gateway.failure) == ([], None)


async def test_counting_tokens_is_free_and_the_key_may_come_in_the_query(provider):
    async with provider.gateway() as gateway:
        assert (await call(gateway, f"/models/m:countTokens?key={gateway.token}", headers={})).status_code == 200
    assert provider.seen[0][0] == "POST /api/v1/models/m:countTokens HTTP/1.1" and provider.used.empty()


async def test_a_failure_is_remembered_without_the_key_until_a_call_succeeds(provider):
    provider.head = f"429 No\r\nretry-after: 9\r\nx-request-id: {KEY}\r\nset-cookie: session"
    provider.first, provider.last = b'{"error": {"message": "slow down, ' + KEY[:7].encode(), KEY[7:].encode() + b'"}}'
    async with provider.gateway() as gateway:
        reply = await call(gateway)
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "9")
        assert KEY not in f"{reply.headers.raw} {reply.text}" and "set-cookie" not in reply.headers
        failure = gateway.failure
        assert (failure.kind, failure.retry_after, failure.message) == ("rate_limit", 9, "slow down, [redacted]")
        assert provider.used.empty()
        provider.head, provider.first, provider.last, provider.key = "200 OK", FIRST, LAST, "a-refreshed-key"
        await call(gateway)
    assert gateway.failure is None and provider.seen[-1][1]["authorization"] == "Bearer a-refreshed-key"


async def test_an_error_inside_a_stream_is_an_outage(provider):
    provider.last = b'data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n'
    async with provider.gateway() as gateway:
        await call(gateway)
    assert (gateway.failure.kind, gateway.failure.message) == ("outage", "Overloaded")


async def test_a_broken_stream_breaks_for_the_agent_too_and_is_charged(provider):
    provider.head, provider.last = "200 OK\r\ncontent-length: 9999", b""
    async with provider.gateway() as gateway:
        with pytest.raises(httpx2.TransportError):
            await call(gateway)
    assert gateway.failure.kind == "outage" and provider.used.get_nowait().estimated


async def test_a_provider_that_is_down_costs_nothing(provider):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        async with provider.gateway(deaf.getsockname()[1]) as gateway:
            assert (await call(gateway)).status_code == 502
    assert gateway.failure.kind == "outage" and provider.used.empty()


@pytest.mark.parametrize(("key", "said"), [(None, "The login has expired."), (f"{KEY}\nx", "Enter it again.")])
async def test_an_unusable_login_is_an_auth_failure(provider, key, said):
    provider.key = key
    async with provider.gateway() as gateway:
        reply = await call(gateway)
    assert reply.is_error and KEY not in reply.text
    assert gateway.failure.kind == "auth" and gateway.failure.message.endswith(said)
