"""The terminal UI's commands, on the real daemon."""

import pytest

from tests.dashboard.props import stalled
from tests.stories.world import World
from tests.tui.terminal import terminal
from towline.home import Home

pytestmark = pytest.mark.anyio


async def test_an_operator_restarts_cancels_closes_resumes_and_pauses(tmp_path):
    with World(tmp_path) as world:
        number = stalled(world.start())
        async with terminal(Home(tmp_path / "state")) as screen:
            await screen.shows("▲ blocked", "● live", "1 of 1")
            await screen.command("/restartworkflow")
            await screen.until(lambda: "Waiting for approval" in screen.app.tickets.list.current["reason"])
            assert world.agent.roles(number) == ["dev", "dev", "review"]
            assert screen.app.tabs.has(f"acme/widgets#{number}")

            await screen.press("r")
            await screen.shows("Cannot retry")

            await screen.command("/close")
            await screen.choose("Leave it")
            await screen.command("/bot")
            await screen.choose("A note is missing")
            await screen.choose("Cancel round")
            await screen.shows("Leave it")
            await screen.choose("Cancel round")
            await screen.shows("○ watching")

            await screen.command("/close")
            await screen.shows("Leave it")
            await screen.choose("Close")
            await screen.shows("○ closed")
            assert "under way" not in screen.text
            await screen.press("m")
            await screen.choose("Resume tracking")
            await screen.shows("○ watching")

            await screen.press("tab")
            await screen.shows("clean-up", "1 under way ·")
            await screen.press("enter")
            await screen.choose("Pause")
            await screen.shows("▲ paused", "Paused in 1 of 1")
            await screen.command("/resume")
            await screen.shows("✓ Healthy")
