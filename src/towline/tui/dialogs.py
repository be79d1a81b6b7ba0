"""What opens over the main screen: a choice, a question, a text."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static

from towline.tui import ink


class Choice(ModalScreen[int | None]):
    """Gives the index of what was chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(self, question: Content, options: Sequence[Content]) -> None:
        super().__init__()
        self._question, self._options = question, options

    def compose(self) -> ComposeResult:
        yield Vertical(Static(self._question), OptionList(*self._options, compact=True), classes="dialog")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Reading(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,q", "dismiss", "Back")]

    def __init__(self, title: str, text: Content) -> None:
        super().__init__()
        self._text = ink.lines(ink.row(ink.line(title, "bold"), ink.line("Esc closes this", ink.SOFT)), ink.BLANK, text)

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(self._text), classes="dialog wide")
