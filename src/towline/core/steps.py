"""The one active step of a ticket. Each step that is not a wait is also the effect that performs it."""

from dataclasses import dataclass
from typing import Annotated, Literal, assert_never

from towline.core.facts import Check, CheckFailure, Spot
from towline.core.proof import CheckRun, Proof
from towline.core.reports import Finding, ReviewReport, TriageReport
from towline.core.tagged import Tagged
from towline.settings.model import Role

Phase = Literal[
    "triage", "plan", "dev", "verify", "publish", "review", "feedback", "human_review", "merge", "done",
    "investigate", "batch",
]  # fmt: skip
Ending = Literal[
    "merged", "completed", "rejected", "answered", "investigated", "duplicate", "refused", "dropped", "gone"
]


@dataclass(frozen=True)
class Note:
    """Something that a trusted person wrote for the agent to read."""

    id: str
    login: str
    text: str
    spot: Spot | None = None
    firm: bool = False
    """A review that requests changes, which needs no plan to tell what it wants."""
    addressed: bool = False
    """It named Towline, so it gets a reply even if it leads to no work."""
    only_asks: bool = False
    """It wants a report and no change."""


@dataclass(frozen=True)
class TheIssue:
    pass


@dataclass(frozen=True)
class Feedback:
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class FailedChecks:
    checks: tuple[CheckRun, ...]


@dataclass(frozen=True)
class Undemonstrated:
    """A bug fix with no test that fails on the old code."""


@dataclass(frozen=True)
class Findings:
    text: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class RedCi:
    failures: tuple[CheckFailure, ...]


Cause = Annotated[TheIssue | Feedback | FailedChecks | Undemonstrated | Findings | RedCi, Tagged]
"""Why the agent is asked to write."""


@dataclass(frozen=True, kw_only=True)
class AgentRun:
    session: str
    news: str = ""
    """What happened since the session's last message: an answer, a permission, a failed attempt."""
    corrected: bool = False
    """This attempt has had its one request to correct the result block."""


@dataclass(frozen=True)
class Triage(AgentRun):
    pass


@dataclass(frozen=True)
class Plan(AgentRun):
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Code(AgentRun):
    cause: Cause | None
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Review(AgentRun):
    commit: str


@dataclass(frozen=True)
class Investigate(AgentRun):
    pass


@dataclass(frozen=True)
class Prepare:
    """Make the workspace, bring in the remote branch and run the set-up. With no cause, verify the result."""

    cause: Cause | None
    merge_base: bool = False
    discard: bool = False


@dataclass(frozen=True)
class Verify:
    pass


@dataclass(frozen=True)
class PostTriage:
    report: TriageReport


@dataclass(frozen=True)
class Publish:
    proof: Proof


@dataclass(frozen=True)
class PostReview:
    commit: str
    report: ReviewReport


@dataclass(frozen=True)
class Diagnose:
    commit: str
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class Rerun:
    commit: str
    failures: tuple[CheckFailure, ...]


@dataclass(frozen=True)
class Merge:
    commit: str
    method: str
    queue: bool = False


@dataclass(frozen=True)
class Conclude:
    """Post the last word, and close the issue if the ending is evidence for that."""

    ending: Ending
    reason: str
    text: str = ""


@dataclass(frozen=True)
class Rest:
    """Nothing runs: the ticket waits for the world, or is over."""

    phase: Phase


AgentStep = Triage | Plan | Code | Review | Investigate
SlotStep = AgentStep | Prepare | Verify
"""These take a slot, touch nothing on the forge, and so can be interrupted."""
ActiveStep = SlotStep | PostTriage | Publish | PostReview | Diagnose | Rerun | Merge | Conclude
Step = Annotated[ActiveStep | Rest, Tagged]


def role_of(step: AgentStep) -> Role:
    match step:
        case Triage():
            return "triage"
        case Plan():
            return "plan"
        case Code():
            return "dev" if isinstance(step.cause, TheIssue) else "fix"
        case Review():
            return "review"
        case Investigate():
            return "investigate"


def describe(step: ActiveStep) -> tuple[Phase, str]:
    """The step's phase, and what Towline is doing meanwhile."""
    match step:
        case Triage():
            return "triage", "Reading the issue and the code"
        case PostTriage():
            return "triage", "Posting the triage report"
        case Plan():
            return "plan", "Deciding what is asked for"
        case Prepare():
            return "dev" if isinstance(step.cause, TheIssue) else "feedback", "Preparing the workspace"
        case Code(cause=TheIssue()):
            return "dev", "Writing the change"
        case Code():
            return "feedback", "Revising the change"
        case Verify():
            return "verify", "Running the checks"
        case Publish():
            return "publish", f"Publishing {step.proof.commit[:7]}"
        case Review():
            return "review", f"Reviewing {step.commit[:7]}"
        case PostReview():
            return "review", f"Posting the review of {step.commit[:7]}"
        case Diagnose():
            return "feedback", "Finding out why CI failed"
        case Rerun():
            return "feedback", "Running the failed CI jobs again"
        case Merge():
            return "merge", f"Merging {step.commit[:7]}"
        case Investigate():
            return "investigate", "Investigating"
        case Conclude():
            return "done", "Finishing"
        case _:
            assert_never(step)
