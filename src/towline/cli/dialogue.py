"""`init` and `doctor` as a person sees them."""

import json
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.text import Text

from towline.errors import BadSetup
from towline.home import Home
from towline.operations.setup.doctor import Doctor
from towline.operations.setup.document import Document, Values
from towline.operations.setup.findings import Finding
from towline.operations.setup.initializing import Initializer
from towline.settings.load import find_config
from towline.text.secrets import scrub
from towline.text.visible import printable

MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}
SUBJECT_WIDTH = 13
_INDENT = "\n" + " " * (SUBJECT_WIDTH + 3)


class Terminal:
    def __init__(self, *, asking: bool) -> None:
        self.asking = asking
        self.console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)

    def show(self, finding: Finding) -> None:
        mark, colour = MARKS[finding.status]
        line = Text.assemble((f"{mark} ", colour), (f"{finding.check:<{SUBJECT_WIDTH}} ", "bold"))
        line.append(finding.detail.strip().replace("\n", _INDENT))
        if finding.remedy:
            line.append(f"\n→ {finding.remedy}".replace("\n", _INDENT), colour)
        self.console.print(line)

    def tell(self, subject: str, text: str, *, warning: bool = False) -> None:
        self.show(Finding(subject, "warning" if warning else "ok", text).cleaned())

    def _answer(self, question: str) -> str:
        # asyncio only notes a Ctrl-C, to act on it once the question has been answered.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return input(f"? {printable(question)}: ").strip()
        except EOFError:
            self.asking = False
            print()
            return ""
        finally:
            signal.signal(signal.SIGINT, before)

    def ask(self, question: str, default: str, take: Callable[[str], object]) -> None:
        while True:
            answer = self._answer(f"{question} [{default}]" if default else question) if self.asking else ""
            try:
                take(answer or default)
                return
            except BadSetup as error:
                if not self.asking:
                    raise
                self.console.print(f"  {scrub(printable(str(error)))}", style="yellow")

    def confirm(self, question: str) -> bool:
        """Enter means yes. With nobody to ask, it is no."""
        while self.asking:
            answer = self._answer(f"{question} [Y/n]").lower()
            if self.asking and answer in ("", "y", "yes", "n", "no"):
                return not answer.startswith("n")
        return False


async def set_up(
    cwd: Path, given: Values, terminal: Terminal, *, preset: str | None, actions: bool, trial: bool | None
) -> bool:
    """False if the trial was run and found a fault."""
    config = find_config(cwd)
    settings = await Initializer(Document(config), terminal, Home.find()).run(given, preset, actions=actions)
    if trial is None and (settings.work.setup or settings.work.checks):
        trial = terminal.confirm("Try the set-up and the checks on the base now? It calls no model")
    is_well = not trial or not await examine(config, trial=True, as_json=False)
    steps = "`towline labels sync`" if trial else "`towline doctor --trial`, `towline labels sync`"
    start = "do what is listed above" if actions else "`towline run`"
    terminal.console.print(f"\nNext: {steps}, then {start}, and comment /run on an issue.")
    return is_well


async def examine(config: Path, *, trial: bool, as_json: bool) -> int:
    """The exit code: 2 if the settings are bad, 1 if another check failed."""
    terminal, findings = Terminal(asking=False), list[Finding]()

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            terminal.show(finding)

    doing = "Checking, and then trying the base, which takes as long as your tests" if trial else "Checking"
    with nullcontext() if as_json else terminal.console.status(doing):
        await Doctor(Home.find(), config.absolute(), report).examine(with_trial=trial)
    counts = Counter(finding.status for finding in findings)
    if as_json:
        print(json.dumps({"ok": not counts["failed"], "findings": [asdict(finding) for finding in findings]}))
    else:
        terminal.console.print(f"\n{counts['ok']} fine, {counts['warning']} to consider, {counts['failed']} to mend.")
    return max((2 if each.check == "settings" else 1 for each in findings if each.status == "failed"), default=0)
