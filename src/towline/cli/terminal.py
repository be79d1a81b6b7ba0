"""Lines, tables and figures for a terminal. Every text passes through here, which is where it is made harmless."""

import json
import re
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from towline.cli.paint import paint
from towline.operations import wording
from towline.text.visible import printable

_BREAKS = re.compile(r"[^\S ]+")
GAP = "  "
NARROWEST = 12
COLOURS: dict[wording.Tone, str] = {
    "working": "cyan",
    "person": "yellow",
    "bad": "red",
    "good": "green",
    "merged": "magenta",
    "quiet": "dim",
}


class Styled(NamedTuple):
    text: str
    style: str | None = None


Cell = str | Styled


def toned(said: wording.Said) -> Styled:
    return Styled(said.text, COLOURS[said.tone])


def state(word: str) -> Styled:
    return toned(wording.said(word))


def dim(text: str) -> Styled:
    return Styled(text, "dim")


def _flat(cell: Cell) -> Styled:
    text, style = Styled(cell) if isinstance(cell, str) else cell
    is_plain = text.isascii() and text.isprintable()
    return Styled(text if is_plain else _BREAKS.sub(" ", printable(text)), style)


def line(*cells: Cell, indent: int = 0) -> None:
    print(" " * indent + GAP.join(paint(*flat) for flat in map(_flat, cells) if flat.text), flush=True)


def heading(text: str) -> None:
    print()
    line(Styled(text, "bold"))


def note(text: str) -> None:
    """Beside the output, which a script may be reading."""
    print(_flat(text).text, file=sys.stderr)


def quoted(text: str, most_lines: int, *, keep_end: bool = False) -> None:
    """Other people's words stand behind a bar, so that they cannot pass for Towline's own."""
    lines = printable(text).strip("\n").splitlines()
    if (over := len(lines) - most_lines) > 0:
        more = [f"… {count(over, 'more line')}; --json has them all"]
        lines = more + lines[over:] if keep_end else lines[:most_lines] + more
    for each in lines:
        print(f"    {paint('│', 'dim')} {each}".rstrip())


def table(head: Sequence[str], rows: Iterable[Sequence[Cell]], *, right: Sequence[int] = (), indent: int = 0) -> None:
    """On a terminal the widest columns give way until it fits. Into a pipe nothing is cut."""
    cells = [[_flat(cell) for cell in row] for row in ([[*map(dim, head)], *rows] if head else rows)]
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty():
        room = shutil.get_terminal_size().columns - indent - len(GAP) * (len(widths) - 1)
        widths = [min(width, max(room, NARROWEST)) for width in widths]
        # The first column holds the name that the reader will type next.
        while sum(widths) > room and (widest := max(widths[1:], default=0)) > NARROWEST:
            widths[widths.index(widest, 1)] -= 1
    for row in cells:
        shown = []
        for index, ((text, style), width) in enumerate(zip(row, widths, strict=True)):
            spare = width - cell_len(text)
            painted = paint(text if spare >= 0 else set_cell_size(text, width - 1) + "…", style)
            shown.append(" " * spare + painted if index in right else painted + " " * spare)
        print((" " * indent + GAP.join(shown)).rstrip())


def as_json(value: object) -> None:
    """In ASCII, so that no control character reaches a terminal."""
    print(json.dumps(value))


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def money(usd: float | None) -> str:
    return "-" if usd is None else wording.money(usd)


def span(seconds: float | None) -> str:
    return "-" if seconds is None else wording.span(seconds)


def clock(moment: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.localtime(moment))
