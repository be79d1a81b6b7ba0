"""The terminal UI, a client of the control API."""

import asyncio

from towline.home import Home


def run(home: Home) -> None:
    """A daemon must be there at the start. After that, the screen outlives its restarts."""
    from towline.client import Client
    from towline.tui.app import Towline

    async def show() -> None:
        async with Client(home) as client:
            await client.get("/healthz")
            await Towline(home, client).run_async()

    asyncio.run(show())
