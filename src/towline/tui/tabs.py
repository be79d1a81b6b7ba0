"""The strip of tabs: the two lists, then a tab for each ticket that is being followed."""

from typing import ClassVar

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from towline.operations import wording
from towline.operations.shapes import TicketRow
from towline.tui import ink
from towline.tui.tickets import short


class TabStrip(Widget):
    LISTS: ClassVar[dict[str, str]] = {"tickets": "Tickets", "repositories": "Repositories"}

    class Turned(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.active = "tickets"
        self._tones: dict[str, wording.Tone] = {}
        self._closes_on_leaving: str | None = None
        self._ends: dict[str, int] = {}

    @property
    def names(self) -> list[str]:
        return [*self.LISTS, *self._tones]

    def has(self, key: str) -> bool:
        return key in self._tones

    def open(self, key: str) -> None:
        self._tones.setdefault(key, "quiet")
        if self._closes_on_leaving == key:
            self._closes_on_leaving = None
        self.refresh()

    def mark(self, ticket: TicketRow) -> None:
        if self.has(ticket["key"]):
            self._tones[ticket["key"]] = wording.state(ticket).tone
            self.refresh()

    def retire(self, key: str) -> None:
        """Closes the tab, but not while it is being read."""
        if key == self.active:
            self._closes_on_leaving = key
        else:
            self.close(key)

    def close(self, key: str) -> None:
        if self._tones.pop(key, None) and key == self.active:
            self.turn_to("tickets")
        self.refresh()

    def turn_to(self, name: str) -> None:
        if name != self.active and self._closes_on_leaving:
            self._tones.pop(self._closes_on_leaving, None)
            self._closes_on_leaving = None
        self.active = name
        self.refresh()
        self.post_message(self.Turned())

    def step(self, by: int) -> None:
        self.turn_to(self.names[(self.names.index(self.active) + by) % len(self.names)])

    def _label(self, name: str) -> Content:
        tone, is_active = self._tones.get(name), name == self.active
        label = ink.line(self.LISTS.get(name) or short(name), "bold" if is_active else ink.SOFT)
        return (ink.text(f"{ink.MARKS[tone]} ", ink.COLOURS[tone]) + label if tone else label).pad(2, 2)

    def render(self) -> Content:
        """Tabs that do not fit are counted at the end, and the active one always fits."""
        labels, room = {name: self._label(name) for name in self.names}, self.size.width - 5
        while len(labels) > 1 and sum(label.cell_length for label in labels.values()) > room:
            del labels[next(name for name in reversed(labels) if name != self.active)]
        top, rule, self._ends = ink.BLANK, ink.BLANK, {}
        for name, label in labels.items():
            top += label
            rule += ink.text(*(("━" * len(label), "$primary") if name == self.active else ("─" * len(label), "$panel")))
            self._ends[name] = top.cell_length
        if left_out := len(self.names) - len(labels):
            top += ink.text(f" +{left_out}", ink.SOFT)
        return ink.lines(top, rule + ink.text("─" * (self.size.width - len(rule)), "$panel"))

    def on_click(self, event: events.Click) -> None:
        if name := next((name for name, end in self._ends.items() if event.x < end and name in self.names), None):
            self.turn_to(name)
