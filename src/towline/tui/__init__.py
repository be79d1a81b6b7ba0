"""The terminal UI, a client of the control API."""

import asyncio
import sys

from towline.errors import BadSetup
from towline.home import Home


def run(home: Home) -> None:
    """A daemon must be there at the start. After that, the screen outlives its restarts."""
    from towline.client import Client
    from towline.tui.app import Towline

    async def show() -> None:
        async with Client(home) as client:
            await client.get("/healthz")
            if not (sys.stdin.isatty() and sys.stdout.isatty()):
                raise BadSetup("`towline tui` needs a terminal. `towline status` prints the tickets.")
            await Towline(home, client).run_async()

    asyncio.run(show())
