"""One call to the running daemon."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from towline.client import Client
from towline.home import Home

T = TypeVar("T")


def call(request: Callable[[Client], Awaitable[T]]) -> T:
    async def main() -> T:
        async with Client(Home.find()) as client:
            return await request(client)

    return asyncio.run(main())
