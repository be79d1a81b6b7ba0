"""Runs an engine in this process until a signal stops it."""

import asyncio
import gc
import os
import signal
import socket
from collections.abc import AsyncIterator, Collection, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from towline.cli.logging import set_up_log
from towline.cli.terminal import note
from towline.client import address_of
from towline.errors import BadSetup, Refusal
from towline.home import Home
from towline.operations.inventory import registered_configs
from towline.settings.load import find_config

if TYPE_CHECKING:
    from towline.engine.loop import Engine


def configs(given: Sequence[Path], *, registered: bool = False) -> list[Path]:
    found = [path.expanduser().absolute() for path in given]
    if registered:
        for name, config in registered_configs(Home.find()).items():
            # A checkout without the file would be served with the defaults, and so without its checks.
            if os.access(config, os.F_OK):
                found.append(config)
            else:
                note(f"Leaving {name} out, as there is no {config}.")
        if not found:
            raise BadSetup("No configured repository is registered. Run `towline init` in a checkout.")
    first = {path.resolve(): path for path in reversed(found)}
    return [path for path in dict.fromkeys(found) if path in first.values()] or [find_config(Path.cwd())]


def until_signalled(work: Coroutine[Any, Any, None]) -> bool:
    """Whether the work came to its own end."""

    async def main() -> bool:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        with suppress(asyncio.CancelledError):
            await task
        return not task.cancelled()

    return asyncio.run(main())


@asynccontextmanager
async def started(
    files: list[Path], address: str, port: int, names: Collection[str] = (), **options: Any
) -> AsyncIterator[tuple["Engine", socket.socket]]:
    """An engine, with the API through which other commands reach it. `options` are those of `serving`."""
    home = Home.find()
    if url := address_of(home):
        raise Refusal(f"Another Towline is running on {home.path}, at {url}. Stop it, or set TOWLINE_HOME.")

    from towline.engine.service import serving
    from towline.operations.attaching import rejoin_visited
    from towline.server import app

    # A port that is taken must stop the start before any work begins.
    with app.listen(address, port) as listener:
        async with serving(home, files, **options) as engine, app.serving(engine, listener, names):
            engine.spawn(rejoin_visited(engine))
            yield engine, listener


async def daemon(
    files: list[Path], address: str, port: int, slots: int, poll: float | None, names: Collection[str] = ()
) -> None:
    set_up_log()
    async with started(files, address, port, names, slots=slots, poll=poll) as (engine, listener):
        # What is loaded by now stays. Each full collection would stall every ticket while it went through that.
        gc.freeze()
        print(f"ready: watching {', '.join(engine.sites)} on port {listener.getsockname()[1]}", flush=True)
        await asyncio.Future()
