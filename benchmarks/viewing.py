"""Looks at a running daemon as people do: through the command line, the API, the dashboard and the terminal UI."""

import asyncio
import time
from contextlib import asynccontextmanager

from benchmarks.figures import timed, typical
from benchmarks.stage import PATIENCE
from towline.client import TOKEN, Client
from towline.home import Home
from towline.tui.app import Towline


def home_of(stage):
    return Home(stage.dir / "state")


def command(stage, *words, times=3):
    return typical(lambda: timed(lambda: stage.cli(*words)), times)


def page(stage, path, times=3):
    headers = {"Authorization": f"Bearer {(home_of(stage).path / TOKEN).read_text().strip()}"}

    def read():
        stage.api.http.get(f"http://127.0.0.1:{stage.port}{path}", headers=headers).raise_for_status()

    return typical(lambda: timed(read), times)


@asynccontextmanager
async def terminal_ui(stage):
    """With no terminal, but drawing all the same."""
    async with Client(home_of(stage)) as client, (app := Towline(home_of(stage), client)).run_test(size=(160, 50)):
        await drawn(app, lambda: app.is_connected and app.under_way.value)
        yield app


async def drawn(app, test):
    async with asyncio.timeout(PATIENCE):
        while not test():
            await asyncio.sleep(0.005)
        app.call_after_refresh((done := asyncio.Event()).set)
        await done.wait()


def tab(stage, key, part, text):
    """From starting the terminal UI to that text on the screen, in one part of the ticket's tab."""

    async def open_it():
        began = time.perf_counter()
        async with terminal_ui(stage) as app:
            app.open_tab(key, part)
            await drawn(app, lambda: text in app.export_screenshot().replace("&#160;", " "))
            return time.perf_counter() - began

    return asyncio.run(open_it())
