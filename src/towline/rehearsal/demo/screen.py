"""The demo's display: a line for each thing that happens and, on a terminal, a live track of the phases."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.padding import Padding
from rich.panel import Panel
from rich.spinner import Spinner
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from towline.text.secrets import scrub
from towline.text.shorten import one_line
from towline.text.visible import printable, visible

TRACK = ("dev", "verify", "publish", "review", "feedback", "human_review", "merge")
COLOURS = {"maintainer": "magenta", "CI": "magenta", "reviewer": "yellow", "feedback": "yellow", "done": "green"}
WIDEST = 110


def _safe(text: str) -> str:
    return scrub(printable(text))


class Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self.console.width = min(self.console.width, WIDEST)
        self._began = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")
        self._phases: list[str] = []
        self._passing = Text()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def say(self, text: str, style: str = "") -> None:
        self.console.print(_safe(text), style=style, soft_wrap=True)

    def panel(self, title: str, markdown: str) -> None:
        body = Markdown(_safe(visible(markdown)), hyperlinks=False)
        heading = Text(one_line(title, 200), "bold")
        self.console.print(Panel(body, title=heading, title_align="left", border_style="cyan", padding=(1, 2)))

    def _row(self, clock: str, who: Text, what: Text) -> None:
        row = Table.grid(padding=(0, 1))
        row.add_column(width=7, justify="right", style="dim")
        row.add_column(width=13)
        row.add_column(overflow="fold")
        row.add_row(clock, who, what)
        self.console.print(row)

    def event(self, who: str, what: str) -> None:
        self._row(f"{self.seconds:.1f} s", Text(who, f"bold {COLOURS.get(who, 'cyan')}"), Text(_safe(what)))

    def step(self, phase: str, reason: str) -> None:
        self._phases.append(phase)
        self.event(phase, reason)

    def detail(self, line: str, *, keep: bool = True) -> None:
        """One that is not kept shows under the track until the next comes."""
        text = Text(f"│ {one_line(scrub(line), max(self.console.width - 26, 20))}", "dim")
        self._passing = Text() if keep else text
        if keep:
            self._row("", Text(), text)

    def diff(self, patch: str) -> None:
        self.console.rule(Text("Merged into main", "bold"), align="left", style="cyan")
        if self.console.is_terminal:
            self.console.print(Syntax(_safe(patch), "diff", theme="ansi_dark", word_wrap=True))
        else:
            self.say(patch)

    def _footer(self) -> RenderableType:
        now = self._phases[-1] if self._phases else ""
        looks = dict.fromkeys(self._phases, ("●", "green")) | {now: ("◉", "bold cyan")}
        stops = [(phase, *looks.get(phase, ("○", "dim"))) for phase in TRACK]
        self._spinner.text = Text(" ─ ", "dim").join(Text(f"{mark} {name}", f"not dim {s}") for name, mark, s in stops)
        return Padding(Group(self._spinner, self._passing), (1, 0, 0, 0))

    @contextmanager
    def live(self) -> Iterator[None]:
        with Live(console=self.console, get_renderable=self._footer, transient=True, refresh_per_second=8):
            yield
