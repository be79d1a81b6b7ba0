"""A list with a cursor that draws only the lines in view, so that its length costs nothing."""

from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from towline.tui import ink

T = TypeVar("T")


class Listing(ScrollView, Generic[T], can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"listing--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown", "move(20)", show=False),
        Binding("pageup", "move(-20)", show=False),
        Binding("end", "move(1000000)", show=False),
        Binding("home", "move(-1000000)", show=False),
        Binding("enter", "choose", "Open"),
    ]

    class Moved(Message):
        pass

    class Chosen(Message):
        pass

    items: Sequence[T] = ()
    cursor = 0
    empty = ""

    def name_of(self, item: T) -> str:
        raise NotImplementedError

    def header(self, width: int) -> Content:
        raise NotImplementedError

    def draw(self, item: T, width: int) -> Content:
        raise NotImplementedError

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T]) -> None:
        """The cursor stays on its item, so that a key meant for one cannot land on another."""
        names, current, before = [self.name_of(item) for item in items], self.current, self.cursor
        if current is not None and self.name_of(current) in names:
            self.cursor = names.index(self.name_of(current))
        self.items, self.cursor = items, max(0, min(self.cursor, len(items) - 1))
        self.virtual_size = Size(0, len(items) + 1)
        if self.cursor != before:
            self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.Moved())

    def _scroll_to_cursor(self) -> None:
        # The region is two lines high because the header covers the first.
        self.scroll_to_region(Region(0, self.cursor, 1, 2), animate=False, immediate=True)

    def action_move(self, by: int) -> None:
        self.cursor = max(0, min(self.cursor + by, len(self.items) - 1))
        self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.Moved())

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y and (index := offset.y - 1 + self.scroll_offset.y) < len(self.items):
            self.action_move(index - self.cursor)
            if event.chain > 1:
                self.action_choose()

    def render_line(self, y: int) -> Strip:
        width, index, style = self.scrollable_content_region.width, y - 1 + self.scroll_offset.y, self.visual_style
        if y == 0:
            content = "  " + self.header(width - 3).stylize(ink.SOFT)
        elif index < len(self.items):
            is_current = index == self.cursor
            content = ink.text("▌ " if is_current else "  ", "$primary") + self.draw(self.items[index], width - 3)
            style = self.get_visual_style("listing--cursor") if is_current else style
        elif y == 2 and not self.items:
            content = ink.text(f"  {self.empty}", ink.SOFT)
        else:
            return Strip.blank(width, style.rich_style)
        strips = Visual.to_strips(self, ink.cell(content, width), width, 1, style, apply_selection=False)
        return strips[0].adjust_cell_length(width, style.rich_style)
