"""What a ticket's tab shows. There is one such view, so a tab in the background costs nothing."""

from collections import deque
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from towline.client import Client
from towline.operations.shapes import Activity, Diff, TicketDetail
from towline.tui import details, ink
from towline.tui.source import Source

LOG_LINES = 400
PARTS = ("Activity", "Details", "Diff")


class Session(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(number), f"part('{name}')", name, show=False) for number, name in enumerate(PARTS, 1)
    ]

    def __init__(self, client: Client) -> None:
        super().__init__(id="session")
        self._client, self.key, self._part = client, "", PARTS[0]
        self._ticket: TicketDetail | None = None
        self._log: deque[Content] = deque(maxlen=LOG_LINES)
        self._end: int | None = None
        self._diff = ink.BLANK
        self._summary, self._parts, self._body = Static(id="summary"), Static(id="parts"), Static(id="body")
        self._scroller = VerticalScroll(self._body)

    def compose(self) -> ComposeResult:
        yield from (self._summary, self._parts, self._scroller)

    def turn_to(self, key: str, part: str | None = None) -> None:
        if key != self.key:
            self._part = PARTS[0]
            self.key, self._ticket, self._end, self._diff = key, None, None, ink.BLANK
            self._log.clear()
            self._summary.update(ink.line(key, ink.SOFT))
        self.action_part(part or self._part)

    def action_part(self, part: str) -> None:
        self._part = part
        names = (
            ink.line(f"{n} {name}", "bold $primary" if name == part else ink.SOFT) for n, name in enumerate(PARTS, 1)
        )
        self._parts.update(ink.text("    ").join(names))
        self._draw()
        self._scroller.anchor(part == "Activity")
        if part != "Activity":
            self._scroller.scroll_home(animate=False)
        self.reload()

    @work(group="part", exclusive=True)
    async def reload(self) -> None:
        await (self._read_diff() if self._part == "Diff" else self._read_log())

    def catch_up(self) -> None:
        """A reading that is under way is left to finish, or a busy agent could keep any from finishing."""
        if self._part == "Activity" and not any(w.node is self and not w.is_finished for w in self.workers):
            self.reload()

    def show(self, ticket: TicketDetail) -> None:
        if ticket["key"] != self.key:
            return
        before, self._ticket = self._ticket, ticket
        self._summary.update(details.summary(ticket))
        if self._part == "Details":
            self._draw()
        elif (
            self._part == "Diff"
            and before
            and (before["changes"], before["head"]) != (ticket["changes"], ticket["head"])
        ):
            self.reload()

    def hear(self, activity: Activity) -> None:
        """Lines that do not begin where ours end mean that some were missed or repeated."""
        if activity["key"] != self.key or self._part != "Activity":
            return
        if activity["start"] == self._end:
            self._append(activity)
        else:
            self.catch_up()

    def _append(self, activity: Activity) -> None:
        self._log.extend(map(details.logged, activity["lines"][-LOG_LINES:]))
        self._end = activity["end"]
        self._draw()

    async def _read_log(self) -> None:
        source: Source[Activity] = Source("Activity")
        if (tail := await source.read(lambda: self._client.activity(self.key))) and tail["end"] != self._end:
            self._log.clear()
            self._append(tail)
        elif source.error and self._end is None:
            self._body.update(ink.line(source.error, "$error"))

    async def _read_diff(self) -> None:
        source: Source[Diff] = Source("Diff")
        diff = await source.read(lambda: self._client.diff(self.key))
        self._diff = details.patch(diff) if diff else ink.line(source.error, "$error")
        self._draw()

    def _draw(self) -> None:
        if self._part == "Details":
            self._body.update(details.facts(self._ticket) if self._ticket else "")
        elif self._part == "Diff":
            self._body.update(self._diff)
        elif self._log or self._end is None:
            self._body.update(ink.lines(*self._log))
        else:
            self._body.update(ink.line("No agent or check has printed anything yet.", ink.SOFT))
