"""Colours, and the one way in which outside text gets to the screen: as text, with no markup and no escape codes."""

from textual.content import Content
from textual.theme import Theme

from towline.operations.wording import Said, Tone
from towline.text.visible import printable

DARK = Theme(
    "towline-dark", primary="#52c4cd", secondary="#b39cf2", accent="#52c4cd", warning="#f2b350", error="#f98a82",
    success="#68cc8c", foreground="#e4eaf0", background="#0e141b", surface="#171f29", panel="#27323f",
    variables={"soft": "#97a5b3", "footer-key-foreground": "#52c4cd", "footer-background": "#171f29"},
)  # fmt: skip
LIGHT = Theme(
    "towline-light", primary="#0b6e78", secondary="#6a48b8", accent="#0b6e78", warning="#a35200", error="#b92f2a",
    success="#21733f", foreground="#16232e", background="#fbfaf7", surface="#efede6", panel="#dad7cc", dark=False,
    variables={"soft": "#586570", "footer-key-foreground": "#0b6e78", "footer-background": "#efede6"},
)  # fmt: skip
COLOURS: dict[Tone, str] = {
    "working": "$primary",
    "person": "$warning",
    "bad": "$error",
    "good": "$success",
    "merged": "$secondary",
    "quiet": "$soft",
}
MARKS: dict[Tone, str] = {"working": "●", "person": "▲", "bad": "✕", "good": "✓", "merged": "✓", "quiet": "○"}
SOFT = COLOURS["quiet"]
BLANK = Content()


def text(value: object, style: str = "") -> Content:
    return Content.styled(printable(str(value)), style)


def line(value: object, style: str = "") -> Content:
    return Content.styled(" ".join(printable(str(value)[:1000]).split()), style)


def marked(said: Said) -> Content:
    """The mark tells the tones apart where there is no colour."""
    return line(f"{MARKS[said.tone]} {said.text}", COLOURS[said.tone])


def heading(name: str) -> Content:
    return line(name.upper(), f"bold {SOFT}")


def cell(content: Content, width: int, *, right: bool = False) -> Content:
    cut = content.truncate(max(width, 1), ellipsis=True)
    return cut.pad_left(width - cut.cell_length) if right else cut.pad_right(width - cut.cell_length)


def row(*cells: Content | str) -> Content:
    return Content("  ").join(cells)


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)
