"""The terminal UI under Textual's pilot, judged by what is on its screen."""

import asyncio
import time
from contextlib import asynccontextmanager
from unittest.mock import patch

from towline.client import Client
from towline.tui import app, source


class Terminal:
    def __init__(self, pilot):
        self.app, self.press, self.click = pilot.app, pilot.press, pilot.click

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def notices(self):
        return [notice.title for notice in self.app._notifications]

    async def until(self, test):
        deadline = time.monotonic() + 60
        while not test():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.15)

    async def shows(self, *texts):
        await self.until(lambda: all(map(self.text.__contains__, texts)))

    async def choose(self, label):
        """From the menu that is open, or about to be."""
        await self.until(lambda: label in self.text and self.app.screen.query("Choice OptionList"))
        menu = self.app.screen.query_one("OptionList")
        menu.highlighted = next(at for at, option in enumerate(menu.options) if label in option.prompt.plain)
        await self.press("enter")

    async def find(self, words):
        await self.press("f")
        self.app.focused.value = words
        await self.press("enter")

    async def command(self, name):
        await self.press("slash")
        self.app.screen.query_one("Input").value = name
        menu = self.app.screen.query_one("CommandList")
        await self.until(lambda: menu.highlighted == 0 and menu.options[0].hit.text == name)
        await self.press("enter")


@asynccontextmanager
async def terminal(home, size=(170, 40)):
    """Notices stay and answers are waited for, so that a busy machine changes no outcome."""
    with patch.object(app, "NOTICE_SECONDS", 600), patch.object(source, "PATIENCE_SECONDS", 60):
        async with Client(home) as client, app.Towline(home, client).run_test(size=size, notifications=True) as pilot:
            yield Terminal(pilot)
