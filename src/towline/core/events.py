"""Everything that can happen to a ticket."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from towline.core.facts import BranchRules, Check, CheckFailure, Comment, Edit, Issue, Person, Pull, Review
from towline.core.proof import Proof
from towline.core.records import Origin, Publication
from towline.core.reports import Access, Malformed, PlanReport, ReviewReport, TriageReport, WorkReport
from towline.core.stances import Status
from towline.core.tagged import Tagged


@dataclass(frozen=True)
class PullFacts:
    pull: Pull
    reviews: tuple[Review, ...] = ()
    checks: tuple[Check, ...] = ()
    """Those of `commit`."""
    commit: str | None = None
    """The ticket's published commit when the look began."""
    rules: BranchRules = field(default=BranchRules())


@dataclass(frozen=True)
class Child:
    """One line of a batch."""

    key: str
    after: tuple[str, ...] = ()
    ticked: bool = False
    member: bool = True
    """False for an issue outside the batch that a child waits for."""
    listed: bool = True
    """It has a box in the master's text."""
    title: str = ""
    problem: str = ""
    """Why it cannot be worked on: it is missing, or is a pull request."""
    open: bool = True
    adopted: bool = False
    """Its text is a trusted person's, or a trusted person took it up."""
    status: Status = "idle"
    reason: str = ""
    taken_up: bool = False
    succeeded: bool = False
    master: int | None = None


@dataclass(frozen=True)
class Observed:
    """The forge as it is now."""

    issue: Issue
    comments: tuple[Comment, ...] = ()
    """On the issue and on its pull request, inline ones too."""
    pull: PullFacts | None = None
    edits: tuple[Edit, ...] = ()
    """Read only when a request could start work."""
    children: tuple[Child, ...] | str | None = None
    """Read only for a batch. A text says why its list cannot be used."""
    batch_is_over: bool = False
    """The batch that claimed this issue has ended, or lists it no longer."""
    batch_holds: bool = False
    """In its batch, this issue comes after one that is not done."""
    steady_since: float = 0
    """Since when Towline has been awake and in touch with the forge."""
    horizon: float | None = None
    """Set by `scan --since`, to take up older requests."""


@dataclass(frozen=True)
class Vanished:
    reason: str


@dataclass(frozen=True)
class Tick:
    """The ticket's `wake_at` has come."""


@dataclass(frozen=True)
class WorkspaceLost:
    """The machine that had the workspace is gone, and with it the steps that were working there."""


@dataclass(frozen=True)
class DayUse:
    """Today's spending on the repository."""

    usd: float = 0
    runs: int = 0
    strangers_usd: float = 0
    strangers_runs: int = 0
    authors_runs: int = 0
    """Triage that this issue's author has set off as a stranger."""


@dataclass(frozen=True)
class Delay:
    """An outage or a pause, which is no fault of the ticket's."""

    reason: str
    seconds: float | None = None


@dataclass(frozen=True)
class Began:
    """A step has its slot, and asks whether to go ahead."""

    effect: int
    today: DayUse = field(default=DayUse())
    delay: Delay | None = None


@dataclass(frozen=True)
class Mishap:
    error: str


@dataclass(frozen=True)
class Refused:
    reason: str
    over_budget: bool = False


@dataclass(frozen=True)
class Interrupted:
    pass


@dataclass(frozen=True)
class Done:
    pass


@dataclass(frozen=True)
class MissingBase:
    name: str


@dataclass(frozen=True)
class Prepared:
    base: str
    conflicts: tuple[str, ...] = ()
    moved: bool = False
    """The work is now ahead of the published commit."""
    rivals: tuple[int, ...] = ()
    """Other people's open pull requests that close the issue."""


@dataclass(frozen=True)
class BranchMoved:
    """The remote branch holds commits that the workspace lacks."""


@dataclass(frozen=True)
class Diagnosis:
    failures: tuple[CheckFailure, ...]


@dataclass(frozen=True)
class NotMerged:
    reason: str
    queued: bool = False


Outcome = Annotated[
    Done | Delay | Mishap | Refused | Interrupted
    | TriageReport | PlanReport | WorkReport | ReviewReport | Access | Malformed | MissingBase
    | Prepared | Proof | Publication | BranchMoved | Diagnosis | NotMerged,
    Tagged,
]  # fmt: skip


@dataclass(frozen=True)
class Ended:
    effect: int
    outcome: Outcome
    usd: float = 0


OrderName = Literal["retry", "restartworkflow", "cancelround", "close", "resumetracking"]


@dataclass(frozen=True)
class Order:
    """From the operator."""

    name: OrderName
    restart_session: bool = False
    observed: Observed | None = None
    """For `resumetracking`."""


@dataclass(frozen=True)
class FinishedByHand:
    session: str
    report: WorkReport
    usd: float = 0


@dataclass(frozen=True)
class Assigned:
    """A batch, a schedule or `towline solve` hands over an issue, or Towline says where one that it filed came from."""

    observed: Observed
    origin: Origin = field(default=Origin())
    start: bool = True
    requester: Person | None = None
    kind: str | None = None


Event = Observed | Vanished | Tick | WorkspaceLost | Began | Ended | Order | FinishedByHand | Assigned
