"""The command line, the dashboard and the terminal UI, with 10,000 tickets stored."""

import asyncio
import time
from statistics import median

from benchmarks import viewing
from benchmarks.figures import at_most
from benchmarks.stage import Stage
from tests.seeding import seed

TICKETS = 10_000


async def _change_on_screen(stage, key):
    """From sending an order, so the daemon's transaction counts too."""
    waits = []
    async with viewing.terminal_ui(stage) as app:
        for order in ("close", "resumetracking") * 4:
            was_closed, began = app.newsroom.known[key]["status"] == "closed", time.perf_counter()
            await app.client.order(key, order)
            await viewing.drawn(app, lambda was=was_closed: (app.newsroom.known[key]["status"] == "closed") != was)
            waits.append(time.perf_counter() - began)
            await asyncio.sleep(0.3)
    return median(waits)


def with_many_tickets(folder):
    with Stage(folder, webhook=True) as stage:
        # They belong to repositories that the daemon does not serve, because the stand-in has no such issues.
        stored = seed(viewing.home_of(stage), TICKETS, repos=("acme/billing", "acme/handbook"))[0].key
        stage.start().ready(number := stage.run())
        yield at_most("`towline --help`", viewing.command(stage, "--help", times=7), 0.15)
        for words in ("status", "status --json"):
            yield at_most(f"`towline {words}`, 10,000 tickets", viewing.command(stage, *words.split(), times=5), 0.4)
        pages = {
            "board": "/",
            "list": "/tickets",
            "ticket": f"/tickets/{stored.replace('#', '/')}",
            "report": "/report",
        }
        for name, path in pages.items():
            yield at_most(f"Dashboard, {name} page, 10,000 tickets", viewing.page(stage, path, 9), 0.1)
        wait = asyncio.run(_change_on_screen(stage, f"acme/widgets#{number}"))
        yield at_most("Terminal UI shows a change, 10,000 tickets", wait, 0.25)
