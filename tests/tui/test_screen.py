"""The terminal UI against the real API, on a seeded home."""

import asyncio
import re
from dataclasses import replace

import pytest

from tests.dashboard.props import ESCAPED, ODD, make_odd
from tests.dashboard.stage import Stage
from tests.tui.terminal import terminal
from towline import tui
from towline.client import Client, NotRunning
from towline.core.stances import Blocked, Finished, Working
from towline.errors import Outage
from towline.home import Home
from towline.tui import app

pytestmark = pytest.mark.anyio
MERGED = Finished("merged", "Merged at last")


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path, 30, live=9) as made:
        yield made


async def test_a_session_opens_one_background_tab_which_closes_with_its_pull_request(stage):
    async with terminal(stage.home) as screen:
        await screen.shows("● live", "3 need you", "✓ Healthy", "4 of 4 workers busy", "4,630 left", "of $300")
        assert [ticket["needs_person"] for ticket in screen.app.tickets.list.items[:4]] == [True, True, True, False]
        assert screen.notices == []
        focused, cursor = screen.app.focused, screen.app.key_in_view

        ticket = stage.change(stage.tickets[8], stance=Working(1, began=True))
        await screen.shows(f"{ticket.key}: session started")
        assert screen.app.tabs.has(ticket.key)
        assert (screen.app.focused, screen.app.key_in_view, screen.app.tabs.active) == (focused, cursor, "tickets")

        await screen.press("shift+tab")
        await screen.shows("has printed anything yet")
        stage.log(ticket, "edit src/upload.py")
        await screen.shows("edit src/upload.py")

        stage.change(ticket, stance=MERGED)
        await screen.until(lambda: screen.notices == [f"{ticket.key}: session started", f"{ticket.key}: merged"])
        assert screen.app.tabs.active == ticket.key
        await screen.press("escape")
        assert not screen.app.tabs.has(ticket.key)

        await screen.find(ticket.key)
        await screen.shows("1 of 1 ")
        await screen.press("enter")
        await screen.shows("1 Activity", "edit src/upload.py")


async def test_outside_text_stays_text_in_every_view(stage):
    stage.trouble = ESCAPED
    stage.beat()
    async with terminal(stage.home, (230, 50)) as screen:
        await screen.shows("3 need you", f"✕ acme/widgets: {ODD}")
        ticket = make_odd(stage)
        await screen.until(lambda: screen.notices)
        await screen.shows("[b]bold[/b]")
        await screen.find(ticket.key)
        await screen.shows("1 of 1 ", f"{ticket.key}  {ODD}")
        for key, wanted in (
            ("enter", "uv run ruff check passed"),
            ("2", f"nit: {ODD}"),
            ("3", "+from email.utils import parsedate_to_datetime"),
            ("m", "Open session"),
        ):
            await screen.press(key)
            await screen.shows(wanted, "<img src=x onerror=alert(1)> [b]bold[/b]")
            assert not re.search("[\x1b\x07\u202e]", screen.text)
        await screen.press("escape")
        await screen.command("/botstatus")
        await screen.shows("Esc closes this", "clean-up", f"`{ODD}`")


async def test_what_is_lost_is_never_healthy_and_what_was_missed_is_caught_up(stage):
    async with terminal(stage.home) as screen:
        await screen.shows("✓ Healthy", "9 under way")
        await asyncio.to_thread(stage.stop)
        await screen.shows("not connected", "Runtime: stale", "Tickets: stale", "Export invoices")
        assert "Healthy" not in screen.text

        stage.change(stage.tickets[1], stance=MERGED)
        await asyncio.to_thread(stage.start)
        await screen.shows("● live", "✓ Healthy", "8 under way")
        assert screen.notices == [f"{stage.tickets[1].key}: merged"]
        assert not screen.app.tabs.has(stage.tickets[1].key)


async def test_the_good_half_stays_and_a_poll_finds_what_no_event_told(stage, monkeypatch):
    async def failing(_):
        raise Outage("The database is locked")

    async def silent(_):
        yield "hello", {}
        await asyncio.Event().wait()

    monkeypatch.setattr(Client, "runtime", failing)
    monkeypatch.setattr(Client, "events", silent)
    monkeypatch.setattr(app, "POLL_SECONDS", 0.3)
    async with terminal(stage.home) as screen:
        await screen.shows("Runtime: no data", "The database is locked", "Blocked or failed", "9 under way")
        assert not re.search("Healthy|● live|Tickets: ", screen.text)
        stage.change(stage.tickets[1], stance=Blocked("Found by polling"))
        await screen.shows("Found by polling", "4 need you")


async def test_a_long_list_has_pages_and_a_small_terminal_keeps_the_essentials(tmp_path):
    with Stage(tmp_path, 520, live=3) as stage:
        ticket = stage.tickets[0]
        stage.change(ticket, brief=replace(ticket.brief, title="幅の広い文字" * 40))
        async with terminal(stage.home, (80, 24)) as screen:
            await screen.shows("2 need you", "widgets#100", "幅の広い文字", "1 of 520")
            await screen.press("end")
            await screen.shows("500 of 520", "▌")
            await screen.press("right_square_bracket")
            await screen.shows("501 of 520")
            await screen.click("TicketList", offset=(5, 3))
            await screen.shows("503 of 520")
            assert "RUNTIME" not in screen.text
            await screen.press("s", "t")
            await screen.shows("RUNTIME")
            assert not screen.app.current_theme.dark


def test_it_needs_a_daemon(tmp_path):
    with pytest.raises(NotRunning, match="Start it with `towline run`"):
        tui.run(Home(tmp_path / "nowhere"))
