"""The list of tickets, a page at a time, with those that need a person first."""

import time
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, Static

from towline.client import Client
from towline.operations import wording
from towline.operations.shapes import TicketPage, TicketRow
from towline.tui import ink
from towline.tui.listing import Listing
from towline.tui.news import is_older, urgency
from towline.tui.source import Source

PAGE = 500


class TicketList(Listing[TicketRow]):
    key_width = 6

    def name_of(self, item: TicketRow) -> str:
        return item["key"]

    def _columns(self, width: int, *cells: Content) -> Content:
        """The reason and the phase give way in a narrow terminal."""
        state, key, title, phase, reason, age = cells
        room = width - 14 - self.key_width - 2 - 8 - (14 if width >= 70 else 0)
        title_width = room if room < 56 else room // 2
        return ink.row(
            ink.cell(state, 12),
            ink.cell(key, self.key_width),
            ink.cell(title, title_width),
            *([ink.cell(phase, 12)] if width >= 70 else []),
            *([ink.cell(reason, room - title_width - 2)] if title_width < room else []),
            ink.cell(age, 6, right=True),
        )

    def header(self, width: int) -> Content:
        return self._columns(width, *map(ink.heading, ("state", "ticket", "title", "phase", "reason", "age")))

    def draw(self, item: TicketRow, width: int) -> Content:
        said = wording.state(item)
        return self._columns(
            width,
            ink.marked(said),
            ink.line(short(item["key"]), ink.SOFT),
            ink.line(item["title"], "bold" if item["needs_person"] else "" if item["live"] else ink.SOFT),
            ink.line(wording.said(item["phase"]).text, ink.SOFT),
            ink.line(item["reason"], ink.COLOURS[said.tone] if item["needs_person"] else ink.SOFT),
            ink.line(wording.span(time.time() - (item["updated_at"] or time.time())), ink.SOFT),
        )


def short(key: str) -> str:
    """Without the owner. A long name gives way to the number."""
    name, _, number = key.partition("/")[2].partition("#")
    return f"{name if len(name) <= 14 else name[:13] + '…'}#{number}"


class Tickets(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "find", "Find"),
        Binding("escape", "forget", show=False),
        Binding("right_square_bracket", "turn(1)", "Next page", show=False),
        Binding("left_square_bracket", "turn(-1)", "Previous page", show=False),
    ]

    def __init__(self, client: Client) -> None:
        super().__init__(id="tickets")
        self._client, self._first, self._total = client, 0, 0
        self.source: Source[TicketPage] = Source("Tickets")
        self.list, self._search = TicketList(), Input(placeholder="Find in keys, titles and reasons", compact=True)
        self._caption = Static(classes="caption")

    def compose(self) -> ComposeResult:
        self._search.display = False
        yield from (self._search, self.list, self._caption)

    async def reload(self) -> None:
        asked = self._first, self._search.value
        page = await self.source.read(lambda: self._client.tickets(limit=PAGE, offset=asked[0], search=asked[1]))
        if page and asked == (self._first, self._search.value):
            shown = {ticket["key"]: ticket for ticket in self.list.items}
            self._total = page["total"]
            self._show([shown[row["key"]] if is_older(row, shown.get(row["key"])) else row for row in page["tickets"]])

    def update(self, ticket: TicketRow) -> None:
        """Only the unfiltered first page can place a newcomer by itself. The others get it with the next reading."""
        shown = {each["key"]: each for each in self.list.items}
        before = shown.get(ticket["key"])
        if not is_older(ticket, before) and before != ticket and (before or not (self._first or self._search.value)):
            self._show(list((shown | {ticket["key"]: ticket}).values()))

    def _show(self, tickets: list[TicketRow]) -> None:
        self.list.key_width = max((len(short(ticket["key"])) for ticket in tickets), default=6)
        self.list.empty = "No ticket fits." if self._search.value else "No tickets yet. Comment /run on an issue."
        self.list.show(sorted(tickets, key=urgency)[:PAGE])

    def on_listing_moved(self) -> None:
        if (ticket := self.list.current) is None:
            return self._caption.update("")
        place = f"{self._first + self.list.cursor + 1:,} of {max(self._total, len(self.list.items)):,}"
        turning = " ([ ] for more)" if self._total > PAGE else ""
        title = ink.row(ink.line(place + turning, ink.SOFT), ink.line(ticket["key"], "bold"), ink.line(ticket["title"]))
        reason = ink.line(ticket["reason"], ink.COLOURS[wording.state(ticket).tone])
        return self._caption.update(ink.lines(title, reason), layout=False)

    def _start_at(self, first: int) -> None:
        self._first = first
        self._reload_from_the_top()

    @work(group="page", exclusive=True)
    async def _reload_from_the_top(self) -> None:
        await self.reload()
        self.list.action_move(-PAGE)

    def action_turn(self, by: int) -> None:
        if 0 <= self._first + by * PAGE < self._total:
            self._start_at(self._first + by * PAGE)

    def action_find(self) -> None:
        self._search.display = True
        self._search.focus()

    def action_forget(self) -> None:
        self._search.value, self._search.display = "", False
        self.list.focus()

    def on_input_changed(self) -> None:
        self._start_at(0)

    def on_input_submitted(self) -> None:
        self.list.focus()
