"""The words for states, times and orders, so that every screen says the same."""

import re
import time
from typing import Literal, NamedTuple

from towline.operations.shapes import Entry, TicketRow

Tone = Literal["working", "person", "bad", "good", "merged", "quiet"]


class Said(NamedTuple):
    text: str
    tone: Tone


class OrderWords(NamedTuple):
    name: str
    label: str
    effect: str
    asks_first: bool = False
    restart_session: bool = False


ORDERS = (
    OrderWords("retry", "Retry", "Repeats the phase that failed."),
    OrderWords("retry", "Retry in a new session", "Repeats it with an agent that starts afresh.", restart_session=True),
    OrderWords("restartworkflow", "Restart workflow", "Continues the same agent session, once."),
    OrderWords("resumetracking", "Resume tracking", "Watches the issue again, and skips what was said meanwhile."),
    OrderWords("cancelround", "Cancel round", "Stops and archives this round. New feedback starts another.", True),
    OrderWords("close", "Close", "Stops tracking it. History and work are kept, and the issue stays open.", True),
)

_TONES: dict[Tone, tuple[str, ...]] = {
    "working": ("running", "cancelling", "closing", "triggered", "active"),
    "person": ("blocked", "paused", "flaky", "fails_on_base", "unmet", "held", "should_fix"),
    "bad": ("failed", "failing", "error", "stale", "missing", "unconfigured", "not_running", "stuck", "must_fix"),
    "good": ("passed", "met", "done", "completed", "answered", "investigated", "finished"),
    "merged": ("merged",),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}
_SPELLED = {
    "fails_on_base": "fails on the base too",
    "cannot_load": "could not be imported or compiled",
    "unknown": "couldn't tell",
    "skipped": "not run",
}
_STAMPED = re.compile(r"\d{4}-\d\d-\d\d (\d\d:\d\d:\d\d) ?(.*)")


def said(word: str) -> Said:
    """A status, a phase, a result or the state of a job."""
    return Said(_SPELLED.get(word, word.replace("_", " ")), _TONE_OF.get(word, "quiet"))


def state(ticket: TicketRow) -> Said:
    if ticket["needs_person"] and ticket["status"] == "waiting":
        return Said("needs you", "person")
    return said(ticket["ending"] or ticket["status"])


def trial(name: str, result: str) -> Said:
    """New tests are meant to fail on the old code."""
    if name == "new tests on old code" and result in ("passed", "failed"):
        shows = result == "failed"
        return Said("failed, as they should", "good") if shows else Said("passed, so they show nothing", "person")
    return said(result)


def stays(history: list[Entry]) -> list[tuple[Entry, float | None]]:
    """The latest first, each with the seconds until the next."""
    ends = [*(entry["at"] for entry in history[1:]), None]
    return [(entry, end and end - entry["at"]) for entry, end in zip(history, ends, strict=False)][::-1]


def span(seconds: float) -> str:
    for size, unit, from_count in ((86400, "d", 2), (3600, "h", 1.5), (60, "min", 1)):
        if seconds >= size * from_count:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(0, seconds):.0f} s"


def when(at: float | None) -> str:
    if not at:
        return "never"
    ahead = at - time.time()
    return f"in {span(ahead)}" if ahead >= 1 else f"{span(-ahead)} ago"


def money(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def logged(line: str) -> tuple[str, str]:
    """A log line's time of day, and its text."""
    return (found[1], found[2]) if (found := _STAMPED.fullmatch(line)) else ("", line)
