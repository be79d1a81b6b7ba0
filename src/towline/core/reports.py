"""What an agent's run comes to. `text` is its Markdown for people, without the closing JSON block."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TriageReport:
    decision: Literal["ready", "needs_info", "duplicate", "refuse"]
    text: str = ""
    kind: str | None = None
    """One of `bug`, `feature`, `chore`, `wiki`, `test`, `question`, `investigation`; present when ready."""
    areas: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    duplicate_of: int | None = None
    reproduction: str = ""
    blast_radius: str = ""
    scope: str = ""
    how_to_test: str = ""
    gaps: str = ""
    next_step: str = ""
    split: tuple[str, ...] = ()


@dataclass(frozen=True)
class PlanReport:
    decision: Literal["proceed", "ask", "ignore", "refuse"]
    text: str = ""
    questions: tuple[str, ...] = ()
    base: str | None = None


@dataclass(frozen=True)
class WorkReport:
    """From `dev`, `fix` and `investigate`."""

    decision: Literal["done", "ask", "blocked", "refuse"]
    text: str = ""
    title: str | None = None
    questions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finding:
    severity: Literal["must_fix", "should_fix", "nit"]
    text: str
    path: str | None = None
    line: int | None = None
    defer: bool = False


@dataclass(frozen=True)
class ReviewReport:
    decision: Literal["approve", "request_changes"]
    text: str = ""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Access:
    """Something that an operator's `ask` rule keeps from the agent until a person allows it."""

    action: str
    resources: tuple[str, ...]


@dataclass(frozen=True)
class Malformed:
    """The final text had no valid result block."""

    problem: str


Report = TriageReport | PlanReport | WorkReport | ReviewReport
