"""The small records that a ticket keeps beside its step."""

from dataclasses import dataclass
from typing import Literal

from towline.core.facts import GHOST, Person
from towline.core.proof import Proof
from towline.core.reports import Finding, TriageReport
from towline.core.steps import Cause

CiState = Literal["green", "absent", "pending", "red"]
"""`absent`: nothing failed or is awaited, but nothing really ran either."""
ChildState = Literal["done", "active", "held", "stuck"]


@dataclass(frozen=True)
class Brief:
    """The request, as it stood when it was taken up."""

    title: str = ""
    body: str = ""
    url: str = ""
    at: float = 0
    author: Person = GHOST
    from_stranger: bool = True
    is_pull: bool = False
    requester: Person | None = None
    """Who asked for the work. None if it started by itself."""
    route: str | None = None
    kind: str | None = None
    """As a trusted person gave it, by a verb or a label."""


@dataclass(frozen=True)
class Origin:
    """Why Towline itself filed this issue, or took it into a batch."""

    trusted: bool | None = None
    """The trust of the source, for an issue that Towline filed."""
    master: int | None = None
    task: str | None = None


@dataclass(frozen=True)
class Triaged:
    passes: int
    report: TriageReport


@dataclass(frozen=True)
class Exchange:
    question: str
    answer: str


@dataclass(frozen=True)
class Work:
    branch: str = ""
    base: str | None = None
    """None until it is chosen. It cannot change once `pinned`."""
    pinned: bool = False
    workspace: int = 0
    """Rises when the work must go on in a fresh workspace."""
    wiki: bool = False
    """The work is on the wiki repository, where the issue stands in for a pull request."""
    session: str = ""
    cause: Cause | None = None
    """What the work since the last publication is for."""
    plan: str = ""
    title: str = ""
    first_report: str = ""
    latest_report: str = ""
    retitled: bool = False
    """A CI repair corrected the title or the report, which the pull request should follow."""
    threads: tuple[int, ...] = ()
    """Inline threads to answer after the next push."""


@dataclass(frozen=True)
class Publication:
    pull: int
    url: str
    proof: Proof
    after_comment: int
    """Only a later comment can approve this commit."""

    @property
    def commit(self) -> str:
        return self.proof.commit


@dataclass(frozen=True)
class Verdict:
    commit: str
    approved: bool
    text: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class CiRecord:
    """What is known of CI on the published commit."""

    since: float | None = None
    """When checks could begin to appear."""
    names: frozenset[str] = frozenset()
    rerun: frozenset[str] = frozenset()
    """Failures that were run again, and so count as pending while the forge still shows them."""
    judged: frozenset[str] = frozenset()
    excuse: str = ""
    """Why the judged failures get no repair."""
    judge_again_at: float | None = None
    repaired: bool = False


@dataclass(frozen=True)
class GateView:
    """The last weighing of the merge, for people to read."""

    objections: tuple[str, ...]
    ci: str
    approver: str | None
    since: float
    ci_state: CiState = "pending"


@dataclass(frozen=True)
class Progress:
    """How one child of a batch stands."""

    name: str
    title: str
    state: ChildState
    note: str


@dataclass(frozen=True)
class Spend:
    usd: float = 0
    runs: int = 0
    usd_at_grant: float = 0
    runs_at_grant: int = 0
    day_waived: int | None = None
    """The day on which a trusted person let this ticket go past the day's budget."""
