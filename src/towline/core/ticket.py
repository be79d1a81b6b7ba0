"""All that is known of one issue or pull request."""

from dataclasses import dataclass, field
from typing import Literal, assert_never

from towline.core import stances
from towline.core.proof import CheckRun
from towline.core.records import (
    Brief,
    CiRecord,
    Exchange,
    GateView,
    Origin,
    Progress,
    Publication,
    Spend,
    Triaged,
    Verdict,
    Work,
)
from towline.core.reports import Access
from towline.core.stances import Stance, Status
from towline.core.steps import Conclude, Note, Phase, Rest, Step, describe

Job = Literal["change", "investigate", "review", "batch"]


@dataclass
class Ticket:
    """Every field holds an immutable value, so a shallow copy is a full one. Only `decide` makes new tickets."""

    repo: str
    number: int
    born: int
    """Keeps this ticket's posts and sessions apart from those of one that an earlier home kept for the same issue."""
    serial: int = 0

    job: Job = "change"
    step: Step = field(default=Rest("triage"))
    stance: Stance = field(default=stances.Idle())
    attempts: int = 0
    delays: int = 0
    """Outages in a row."""
    round: int = 0
    turn: int = 0
    max_turns: int | None = None
    wake_at: float | None = None

    brief: Brief = field(default=Brief())
    origin: Origin = field(default=Origin())
    triage: Triaged | None = None
    work: Work = field(default=Work())
    failed_checks: tuple[CheckRun, ...] = ()
    """Of the last verification."""
    publication: Publication | None = None
    verdicts: tuple[Verdict, ...] = ()
    approvals: tuple[tuple[int, str], ...] = ()
    """Each approving review, with the commit that it named when first seen."""
    ci: CiRecord = field(default=CiRecord())
    gate: GateView | None = None
    spend: Spend = field(default=Spend())
    children: tuple[Progress, ...] = ()

    feedback: tuple[Note, ...] = ()
    dialogue: tuple[Exchange, ...] = ()
    decided: tuple[tuple[Access, bool], ...] = ()
    venue: int | None = None
    """Where a person last spoke to Towline: the issue or its pull request."""
    seen: frozenset[str] = frozenset()
    """Comments and reviews that have had their one chance to act."""
    once: frozenset[str] = frozenset()
    """Names of things that must not happen a second time; `core.once` has them all."""

    @property
    def key(self) -> str:
        return f"{self.repo}#{self.number}"

    @property
    def phase(self) -> Phase:
        return self.step.phase if isinstance(self.step, Rest) else describe(self.step)[0]

    @property
    def kind(self) -> str | None:
        return self.brief.kind or (self.triage.report.kind if self.triage else None)

    @property
    def pull(self) -> int | None:
        """The pull request that Towline opened."""
        return self.publication.pull if self.publication and not self.work.wiki else None

    @property
    def is_live(self) -> bool:
        return not isinstance(self.stance, stances.Idle | stances.Finished | stances.Closed)

    @property
    def is_taken_up(self) -> bool:
        """Work was asked for or started by itself, which triage alone is not."""
        return self.is_live and self.phase != "triage"

    @property
    def is_concluding(self) -> bool:
        return isinstance(self.step, Conclude) and isinstance(self.stance, stances.Working | stances.Retrying)

    @property
    def needs_person(self) -> bool:
        if isinstance(self.stance, stances.Waiting):
            return self.stance.on_person
        return isinstance(self.stance, stances.Asking | stances.Blocked | stances.Failed)

    def turn_limit(self, configured: int) -> int:
        return configured if self.max_turns is None else self.max_turns

    def post_key(self, serial: int) -> str:
        return f"{self.number}-{self.born:x}-{serial}"

    def effect_id(self, serial: int) -> str:
        return f"{self.repo}#{self.post_key(serial)}"

    def is_doing(self, effect: int) -> bool:
        return isinstance(self.stance, stances.Working) and self.stance.effect == effect

    def verdict_on(self, commit: str) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.commit == commit), None)

    @property
    def status(self) -> Status:
        match self.stance:
            case stances.Idle():
                return "idle"
            case stances.Working(began=began):
                return "running" if began else "queued"
            case stances.Retrying() | stances.Waiting() | stances.Asking():
                return "waiting"
            case stances.Stopping(then=then):
                return "closing" if isinstance(then, stances.Closed) else "cancelling"
            case stances.Blocked():
                return "blocked"
            case stances.Failed():
                return "failed"
            case stances.Watching():
                return "watching"
            case stances.Closed():
                return "closed"
            case stances.Finished():
                return "finished"
            case _:
                assert_never(self.stance)

    @property
    def reason(self) -> str:
        match self.stance:
            case stances.Idle():
                return "Nobody has asked for work on this"
            case stances.Working(began=False):
                return "Waiting for a free slot"
            case stances.Working():
                assert not isinstance(self.step, Rest)
                return describe(self.step)[1]
            case stances.Stopping():
                return "Waiting for the running step to stop"
            case _:
                return self.stance.reason
