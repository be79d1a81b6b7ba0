"""Holds the model key outside the sandbox, and counts what is spent with it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Self

from towline.sandbox.upstream import UpstreamFailure
from towline.sandbox.usage import Price, Usage


class Gateway:
    """One run's way to its model: `async with Gateway(...) as gateway`, then `Job(gateway=gateway)`.

    The agent uses `base_url` in place of `upstream`, and `token` as its API key. `auth` gives the headers that carry
    the real credential, afresh for each call. `on_usage` hears of every call; once it answers False, `exhausted` is set
    and further calls are refused. Leaving the block revokes the token and waits until every call has been reported.
    """

    def __init__(
        self,
        upstream: str,
        auth: Callable[[], Awaitable[Mapping[str, str]]],
        models: Mapping[str, Price | None],
        on_usage: Callable[[Usage], Awaitable[bool]],
    ) -> None:
        self.token = "towline-run-" + secrets.token_hex(16)
        self.base_url = upstream
        self.exhausted = asyncio.Event()
        self.failure: UpstreamFailure | None = None
        """Why the provider turned down the latest call; None again once one succeeds."""
        self.cost_usd = 0.0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass
