"""Runs the demo in the foreground, with the dashboard beside it if asked."""

import asyncio
import logging
import os
import sys
import webbrowser
from collections.abc import Mapping
from pathlib import Path

from towline.cli.logging import set_up_log
from towline.cli.running import until_signalled
from towline.errors import Refusal
from towline.operations.setup import casting
from towline.operations.setup.playing import Play
from towline.operations.setup.staging import staged, variables
from towline.rehearsal.demo.screen import Screen
from towline.server import app


def run(repo: Path | None, issue: str, model: str | None, *, web: bool) -> None:
    set_up_log(logging.ERROR)
    cast = casting.own(repo, issue, model) if repo else casting.sample()
    desktop, plays = dict(os.environ), list[Play]()

    async def demonstrate() -> None:
        async with staged(cast, Screen()) as play:
            plays.append(play)
            await (_with_dashboard(play, desktop) if web else play.perform())

    until_signalled(demonstrate())
    if not any(play.has_merged for play in plays):
        raise Refusal("The demo was stopped before the merge.")


async def _with_dashboard(play: Play, desktop: Mapping[str, str]) -> None:
    async with app.serving(play.engine, app.listen("127.0.0.1", 0)) as access:
        # Without a screen, Python would pick a text browser, which takes over the terminal.
        if desktop.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} or sys.platform == "darwin":
            with variables(desktop):
                await asyncio.to_thread(webbrowser.open, access.new_link())
        play.screen.say(f"Dashboard: {access.new_link()}", "bold")
        try:
            await play.perform()
        except Refusal as refusal:
            play.screen.say(str(refusal), "yellow")
        play.screen.say(f"The dashboard stays open until Ctrl-C: {access.new_link()}", "bold")
        await asyncio.Future()
