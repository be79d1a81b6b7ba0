"""One run of one command: what to show of it, and whether two runs failed in the same way."""

import asyncio
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from towline.sandbox import WORKSPACE, Completed
from towline.text import secrets

EXCERPT_CHARACTERS = 6000
_LINE_CHARACTERS = 400
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")
_GAP = re.compile(r"\[\.\.\. \d+ bytes left out \.\.\.\]")
_TROUBLE = re.compile(r"(?i)error|fail|panic|exception|traceback|assert|not ok|fatal|✖|✗|^E  ")
# What differs between two runs of one failure, and what grows when passing tests are added.
_NOISE = re.compile(
    r"0x[0-9a-f]+|\b[0-9a-f]{7,}\b|\b\d{4}-\d\d-\d\d\w*|\b\d+:\d\d:\d\d[\d.]*|/tmp/\S+|(?<=\w):\d+|\bline \d+"
    r"|\b\d+(\.\d+)? ?(m?s|secs?|seconds?)\b"
    r"|,? ?\b\d+ (passed|passing|total|tests?|items?|examples?|runs?|assertions?)\b"
    r"|(?<=not ok) \d+|(?<=tests run:) \d+|\bseed\W+\d+|\(\d+\)(?= panicked)|\[ *\d+%\]|[=_-]{3,}"
)
_HARMLESS = re.compile(
    r"^\W*$|^(ok|pass|passed)\b|^[✔✓▶]|\b(ok|passed)$|^(\S+ )?[.sxf]+$|^# subtest|^1\.\.\d+$|^type: '(test|suite)'$"
    r"|^\W*(duration_ms|tests|suites|pass)\W+[\d.]+$|^(run|compiling|running|downloading|downloaded|finished)\b"
)
_NOT_LOADED = re.compile(
    r"ImportError|ModuleNotFoundError|errors? during collection|module '[\w.]+' has no attribute|MODULE_NOT_FOUND"
    r"|Cannot find module|does not provide an export named|Named export '\w+' not found|could not compile"
    r"|\[build failed\]|COMPILATION ERROR|Compilation failed|error TS\d+|error CS\d+|LoadError|undefined reference to"
    r"|TypeError[^\n]* is not a (function|constructor)"
)
_NO_TESTS = re.compile(r"(?im)^\W*(error: )?no (tests|test files|tests were) (ran|found|to run)\b")
_ASSERTED = re.compile(r"AssertionError|AssertionFailed|ERR_ASSERTION|^E +assert |^\s*--- FAIL|panicked at", re.M)


@dataclass(frozen=True)
class Run:
    command: str
    passed: bool
    seconds: float
    exit_code: int = 0
    ended: bool = False
    """Towline ended it, so it tells nothing about the code."""
    excerpt: str = ""
    signs: dict[str, int] = field(default_factory=dict)
    """The lines that may describe a failure, without their noise, and how often each came."""
    cut: bool = False
    """Part of the output is missing, so the signs are incomplete."""
    cannot_load: bool = False
    found_no_tests: bool = False
    rewrote: list[str] = field(default_factory=list)
    tests: dict[str, bool] = field(default_factory=dict)
    """Whether each test passed, by JUnit XML."""
    flaky: bool = False

    @property
    def failed_tests(self) -> set[str]:
        return {name for name, passed in self.tests.items() if not passed}

    def fails_like(self, base: "Run") -> bool:
        """Whether everything that is wrong here is recognisably wrong on the base too."""
        if self.passed or base.passed or self.ended or base.ended or self.exit_code != base.exit_code:
            return False
        if not set(self.rewrote) <= set(base.rewrote):
            return False
        if self.failed_tests:
            # A run that stops at its first failure can hide others, so all that ran on the base must have run here.
            return self.failed_tests <= base.failed_tests and base.tests.keys() <= self.tests.keys()
        if self.exit_code == 0:
            return True
        if self.cut or base.cut:
            return False
        return bool(self.signs) == bool(base.signs) and not Counter(self.signs) - Counter(base.signs)


async def read_run(command: str, done: Completed, folder: Path) -> Run:
    if done.ok:
        return Run(command, True, done.seconds)
    return await asyncio.to_thread(_read_failure, command, done, folder)


def _read_failure(command: str, done: Completed, folder: Path) -> Run:
    output = done.stdout + done.stderr
    # Unconfined, each copy has a path of its own, which would make equal failures differ.
    output = output if folder == WORKSPACE else output.replace(str(folder), ".")
    lines = secrets.scrub(_COLOUR.sub("", output)).split("\n")
    gaps = {number for number, line in enumerate(lines) if _GAP.fullmatch(line)}
    # The sandbox cut the lines beside a gap, perhaps through a secret that can no longer be recognised.
    lines = [line[:_LINE_CHARACTERS] for number, line in enumerate(lines) if not {number - 1, number + 1} & gaps]
    text = "\n".join(lines)
    ending = f"The command {done.reason}." if done.ended else f"The command exited with {done.exit_code}."
    return Run(
        command,
        passed=False,
        seconds=done.seconds,
        exit_code=done.exit_code,
        ended=done.ended is not None,
        excerpt=f"{useful_part(lines)}\n{ending}".strip(),
        signs={} if gaps else signs(lines),
        cut=bool(gaps),
        found_no_tests=bool(_NO_TESTS.search(text)) and not _ASSERTED.search(text),
        cannot_load=bool(_NOT_LOADED.search(text)) and not _ASSERTED.search(text),
    )


def signs(lines: list[str]) -> dict[str, int]:
    plain = (" ".join(_NOISE.sub("", line.lower()).split()) for line in lines)
    return dict(Counter(line for line in plain if not _HARMLESS.search(line) or line.startswith(("not ok", "fail"))))


def useful_part(lines: list[str]) -> str:
    """The end, where tools sum up, and before it the first lines that speak of trouble with what surrounds them."""
    if sum(len(line) + 1 for line in lines) <= EXCERPT_CHARACTERS:
        return "\n".join(lines).strip()
    chosen: set[int] = set()
    room = EXCERPT_CHARACTERS

    def take(number: int) -> None:
        nonlocal room
        if 0 <= number < len(lines) and number not in chosen:
            chosen.add(number)
            room -= len(lines[number]) + 1

    backwards = iter(range(len(lines) - 1, -1, -1))
    while room > EXCERPT_CHARACTERS * 2 // 3:
        take(next(backwards))
    for number, line in enumerate(lines):
        if room > 0 and _TROUBLE.search(line) and not _HARMLESS.search(line.lower().strip()):
            for near in range(number - 3, number + 9):
                if room > 0:
                    take(near)
    while room > 0:
        take(next(backwards))
    return "\n".join(lines[n] if n == 0 or n - 1 in chosen else f"[...]\n{lines[n]}" for n in sorted(chosen)).strip()
