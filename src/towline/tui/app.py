"""The screen, and the loops that keep it current: events as they come, and a poll for any that were missed."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Footer, Static

from towline.client import Client
from towline.errors import Problem
from towline.home import Home
from towline.operations.shapes import Runtime, TicketDetail, TicketPage, TicketRow
from towline.operations.wording import ORDERS, Tone
from towline.overlapping import set_within
from towline.tui import ink
from towline.tui.commands import Commands
from towline.tui.news import Newsroom
from towline.tui.repositories import Repositories
from towline.tui.session import Session
from towline.tui.sidebar import sidebar, top_line
from towline.tui.source import Source
from towline.tui.tabs import TabStrip
from towline.tui.tickets import Tickets

POLL_SECONDS, RECONNECT_SECONDS, NOTICE_SECONDS = 5.0, 1.0, 8.0
MOST_AT_ONCE = 1000
MOST_NOTICES = 4
SEVERITIES: dict[Tone, SeverityLevel] = {"bad": "error", "person": "warning"}


class Towline(App[None]):
    TITLE = "Towline"
    CSS_PATH = Path(__file__).with_suffix(".tcss")
    AUTO_FOCUS = "Listing, OptionList, VerticalScroll.dialog"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "menu", "Actions"),
        Binding("r", "retry", "Retry"),
        Binding("a", "attach", show=False),
        Binding("tab", "step(1)", "Tabs", priority=True),
        Binding("shift+tab", "step(-1)", show=False, priority=True),
        Binding("escape", "back", show=False),
        Binding("w", "close_tab", "Close tab"),
        Binding("s", "sidebar", "Sidebar"),
        Binding("t", "light_or_dark", show=False),
        Binding("slash", "command_palette", "Commands"),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, home: Home, client: Client) -> None:
        super().__init__()
        self.home, self.client, self.newsroom = home, client, Newsroom()
        self.runtime: Source[Runtime] = Source("Runtime")
        self.under_way: Source[TicketPage] = Source("Tickets")
        self.tabs, self.tickets = TabStrip(), Tickets(client)
        self.repositories, self.session = Repositories(), Session(client)
        self.commands = Commands(self)
        self.is_connected, self._side_length = False, 0
        self._shown: TicketDetail | None = None
        self._poll_wanted, self._detail_wanted = asyncio.Event(), asyncio.Event()
        self._top, self._side = Static(id="top"), Static(id="side")
        self._switcher = ContentSwitcher(self.tickets, self.repositories, self.session, initial="tickets")
        self.register_theme(ink.DARK)
        self.register_theme(ink.LIGHT)
        self.theme = ink.DARK.name

    def compose(self) -> ComposeResult:
        yield self._top
        yield Horizontal(Vertical(self.tabs, self._switcher), VerticalScroll(self._side, id="sidebar", can_focus=False))
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        for loop in (self._follow, self._poll, self._read_details):
            self.run_worker(loop())
        self.set_interval(1, self._draw)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"soft": "#808a94"}

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        yield from self.commands.palette()
        yield SystemCommand("/theme", "Switches between light and dark", self.action_light_or_dark)
        yield SystemCommand("/quit", "Leaves the daemon running", self.exit)

    async def _follow(self) -> None:
        while True:
            with suppress(Problem):
                async for name, data in self.client.events():
                    if name == "hello":
                        self.is_connected = True
                        self.read_soon()
                    elif name == "ticket":
                        self._hear(data)
                        self._draw()
                    elif name == "activity" and self.tabs.active == data["key"]:
                        self.session.hear(data)
            self.is_connected = False
            self.read_soon()
            await asyncio.sleep(RECONNECT_SECONDS)

    def read_soon(self) -> None:
        self._poll_wanted.set()

    async def _poll(self) -> None:
        while True:
            self._poll_wanted.clear()
            await asyncio.gather(self.tickets.reload(), self._catch_up(), self.runtime.read(self.client.runtime))
            if self.runtime.value:
                self.repositories.show(self.runtime.value)
            if self.tabs.has(self.tabs.active):
                self.session.catch_up()
            self._detail_wanted.set()
            self._draw()
            await set_within(self._poll_wanted, POLL_SECONDS)

    async def _catch_up(self) -> None:
        is_history = self.under_way.value is None
        page = await self.under_way.read(self._read_under_way)
        for ticket in page["tickets"] if page else ():
            self._hear(ticket, is_history=is_history)

    async def _read_under_way(self) -> TicketPage:
        """With those that were under way when last heard of, and are no longer."""
        page: TicketPage = await self.client.tickets(live=True, limit=MOST_AT_ONCE)
        for offset in range(MOST_AT_ONCE, page["total"], MOST_AT_ONCE):
            page["tickets"] += (await self.client.tickets(live=True, limit=MOST_AT_ONCE, offset=offset))["tickets"]
        if missing := {each["key"] for each in self.newsroom.live} - {each["key"] for each in page["tickets"]}:
            ended = await self.client.tickets(live=False, limit=MOST_AT_ONCE)
            page["tickets"] += [ticket for ticket in ended["tickets"] if ticket["key"] in missing]
        return page

    def _hear(self, ticket: TicketRow, *, is_history: bool = False) -> None:
        key = ticket["key"]
        if self.newsroom.known.get(key) == ticket:
            return
        news = self.newsroom.hear(ticket, is_history=is_history)
        if not is_history:
            self.tickets.update(ticket)
        if news.opens_tab:
            self.tabs.open(key)
        self.tabs.mark(self.newsroom.known[key])
        if news.closes_tab:
            self.tabs.retire(key)
        if news.notice:
            self.tell(
                f"{key}: {news.notice.text}", f"{ticket['title'][:200]}\n{ticket['reason'][:300]}", news.notice.tone
            )
        if key == self.key_in_view:
            self._detail_wanted.set()

    async def _read_details(self) -> None:
        while await self._detail_wanted.wait():
            self._detail_wanted.clear()
            source: Source[TicketDetail] = Source("Ticket")
            key = self.key_in_view or next((each["key"] for each in self.newsroom.live), None)
            if key and (ticket := await source.read(partial(self.client.ticket, key))):
                self._shown = ticket
                self.session.show(ticket)
                self.tabs.mark(ticket)
            elif self._shown and self._shown["key"] != key:
                self._shown = None
            self._draw()

    def _draw(self) -> None:
        live = self.newsroom.live
        doubt = self.under_way.doubt or self.tickets.source.doubt or self.runtime.doubt
        self._top.update(top_line(self.is_connected, doubt, self.runtime.value, live), layout=False)
        side = sidebar(self.runtime, self.under_way, live, self._shown)
        # Laying the screen out costs more than all the rest, and mostly only a figure has changed.
        before, self._side_length = self._side_length, len(side)
        self._side.update(side, layout=before != len(side))
        self.tickets.list.refresh()

    def tell(self, title: str, message: str, tone: Tone) -> None:
        # A flood of notices would cover the list, which says the same.
        if len(self._notifications) >= MOST_NOTICES:
            self.clear_notifications()
        severity = SEVERITIES.get(tone, "information")
        text = ink.text(message).plain
        self.notify(text, title=ink.line(title).plain, severity=severity, timeout=NOTICE_SECONDS, markup=False)

    @property
    def key_in_view(self) -> str | None:
        if self.tabs.has(self.tabs.active):
            return self.tabs.active
        current = self.tickets.list.current
        return current["key"] if current and self.tabs.active == "tickets" else None

    def open_tab(self, key: str, part: str = "Activity") -> None:
        self.tabs.open(key)
        self.tabs.turn_to(key)
        self.session.turn_to(key, part)

    def on_tab_strip_turned(self) -> None:
        name = self.tabs.active
        self._switcher.current = "session" if self.tabs.has(name) else name
        if self.tabs.has(name):
            self.session.turn_to(name)
        self._switcher.get_child_by_id(self._switcher.current).query_one("Listing, VerticalScroll").focus()
        self._detail_wanted.set()

    def on_listing_moved(self) -> None:
        if self.key_in_view and (self._shown is None or self._shown["key"] != self.key_in_view):
            self._detail_wanted.set()

    def on_listing_chosen(self) -> None:
        if key := self.key_in_view:
            self.open_tab(key)
        else:
            self.commands.job_menu()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "close_tab":
            return self.tabs.has(self.tabs.active)
        return action != "step" or len(self.screen_stack) == 1

    def action_menu(self) -> None:
        (self.commands.job_menu if self.tabs.active == "repositories" else self.commands.menu)()

    def action_retry(self) -> None:
        self.commands.order(ORDERS[0])

    def action_attach(self) -> None:
        self.commands.attach()

    def action_step(self, by: int) -> None:
        self.tabs.step(by)

    async def action_back(self) -> None:
        self.tabs.turn_to("tickets")

    def action_close_tab(self) -> None:
        self.tabs.close(self.tabs.active)

    def action_sidebar(self) -> None:
        self.screen.toggle_class("-flipped")

    def action_light_or_dark(self) -> None:
        self.theme = (ink.LIGHT if self.current_theme.dark else ink.DARK).name
