"""One credential's line to one API host, shared by every repository that uses it."""

import asyncio
import json
from collections.abc import Mapping
from typing import Protocol

from httpx2 import URL, AsyncClient, RequestError, Response

from towline.core.facts import Person
from towline.errors import Outage
from towline.forge.cache import Pages
from towline.forge.limits import Clock, Pacer, RateLimit
from towline.forge.replies import quotable

AT_ONCE = 20
RETRY_AFTER = 0.2
DEADLINE = 60


class Credential(Protocol):
    async def token(self, repo: str) -> str:
        """One that is valid now."""

    def discard(self, token: str) -> bool:
        """Told of a token that the forge rejected. True if asking again gives another."""


def unreachable(url: URL, error: Exception) -> Outage:
    cause = quotable(str(error)) or type(error).__name__
    remedy = "; name your CA bundle in SSL_CERT_FILE" if "CERTIFICATE_VERIFY_FAILED" in cause else ""
    return Outage(f"no answer from {url.netloc.decode()} ({cause}){remedy}")


class Connection:
    def __init__(self, http: AsyncClient, api_url: str, headers: Mapping[str, str], clock: Clock) -> None:
        self.http = http
        self.api_url = api_url
        self.headers = headers
        self.clock = clock
        self.pages = Pages()
        self.pacer = Pacer(clock)
        self.limit = RateLimit(URL(api_url).host, clock)
        self.me: Person | None = None
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def send(
        self,
        method: str,
        url: str,
        token: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """Sends the request once. Raises `Outage` for no reply or a rate limit, and returns any other reply."""
        sent = {**self.headers, **(headers or {}), "Authorization": f"Bearer {token}"}
        content = None
        if body is not None:
            content, sent["Content-Type"] = json.dumps(body), "application/json"
        async with self._slots:
            self.limit.check()
            try:
                async with asyncio.timeout(DEADLINE):
                    reply = await self.http.request(method, url, content=content, headers=sent)
            except (RequestError, TimeoutError) as error:
                raise unreachable(URL(url), error) from None
            self.limit.note(reply)
        return reply

    async def ask(
        self,
        method: str,
        url: str,
        token: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """Sends a request that is safe to repeat, and repeats it once after a hiccup."""
        try:
            reply = await self.send(method, url, token, body, headers)
            if not reply.is_server_error or "retry-after" in reply.headers:
                return reply
        except Outage:
            self.limit.check()
        await self.clock.sleep(RETRY_AFTER)
        return await self.send(method, url, token, body, headers)
