"""Runs an engine in this process until a signal stops it."""

import asyncio
import signal
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from towline.cli.logging import set_up_log
from towline.engine.service import serving
from towline.errors import BadSetup
from towline.home import Home
from towline.operations.views import reading
from towline.server import app
from towline.settings.load import find_config
from towline.store import repositories


def configs(given: Sequence[Path], *, registered: bool = False) -> list[Path]:
    found = [path.absolute() for path in given]
    if registered:
        with reading(Home.find()) as connection:
            found += [Path(row.config) for row in (repositories.registered(connection) if connection else [])]
        if not found:
            raise BadSetup("No repository is registered. Run `towline init` in a checkout.")
    return list(dict.fromkeys(found)) or [find_config(Path.cwd())]


def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    async def main() -> None:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())


async def daemon(files: list[Path], address: str, port: int, slots: int, poll: float | None) -> None:
    set_up_log()
    async with serving(Home.find(), files, slots=slots, poll=poll) as engine:
        listener = app.listen(address, port)
        async with app.serving(engine, listener):
            print(f"ready: watching {', '.join(engine.sites)} on port {listener.getsockname()[1]}", flush=True)
            await asyncio.Future()
