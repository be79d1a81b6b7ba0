"""What keeps a published commit from merging now. The first rule that holds it gives the reason that people see."""

from dataclasses import dataclass

from towline.core import approval
from towline.core.ci import Ci
from towline.core.events import PullFacts
from towline.core.records import CiRecord

STUCK_CI_SECONDS = 6 * 3600.0


@dataclass(frozen=True)
class Hold:
    reason: str
    on_person: bool = False
    until: float | None = None


@dataclass(frozen=True)
class Candidate:
    """A published commit that is still the head of its pull request."""

    facts: PullFacts
    base: str | None
    """The branch that the work was verified against."""
    ci: Ci
    record: CiRecord
    excuse: str | None
    """Why red CI gets no repair."""
    needs_approval: bool
    merging_is_on: bool
    now: float

    @property
    def commit(self) -> str:
        return self.facts.pull.head[:7]

    @property
    def ci_since(self) -> float:
        return self.record.since or self.now


def _red_ci(candidate: Candidate) -> Hold | None:
    if candidate.ci.state == "red":
        return Hold(candidate.excuse or candidate.ci.reason, on_person=True, until=candidate.record.judge_again_at)
    return None


def _retargeted(candidate: Candidate) -> Hold | None:
    if candidate.facts.pull.base != candidate.base:
        return Hold(f"The pull request must target `{candidate.base}` again, or be merged by hand", on_person=True)
    return None


def _draft(candidate: Candidate) -> Hold | None:
    if candidate.facts.pull.draft:
        return Hold("Waiting for the draft to be marked ready", on_person=True)
    return None


def _turned_off(candidate: Candidate) -> Hold | None:
    if not candidate.merging_is_on:
        return Hold(f"Waiting for a maintainer to merge {candidate.commit}, as merging is turned off", on_person=True)
    return None


def _changes_requested(candidate: Candidate) -> Hold | None:
    if against := ", ".join(approval.objectors(candidate.facts)):
        reason = f"Waiting for {against} to approve {candidate.commit} or dismiss their change request"
        return Hold(reason, on_person=True)
    return None


def _unapproved(candidate: Candidate) -> Hold | None:
    if candidate.needs_approval:
        return Hold(f"Waiting for approval of {candidate.commit}", on_person=True)
    return None


def _short_of_approvals(candidate: Candidate) -> Hold | None:
    if missing := approval.missing_approvals(candidate.facts):
        reason = f"Waiting for {missing} more approving review of {candidate.commit}, by the branch's rules"
        return Hold(reason, on_person=True)
    return None


def _pending_ci(candidate: Candidate) -> Hold | None:
    ci, stuck_at = candidate.ci, candidate.ci_since + STUCK_CI_SECONDS
    if ci.state != "pending":
        return None
    if ci.settles_at:
        return Hold(ci.reason, until=ci.settles_at)
    return Hold(ci.reason, on_person=candidate.now >= stuck_at, until=stuck_at)


def _forge_not_ready(candidate: Candidate) -> Hold | None:
    facts, now = candidate.facts, candidate.now
    if facts.rules.merge_queue:
        # The queue applies the branch's rules itself.
        return None
    if facts.pull.mergeability == "unknown":
        # No notification says when the forge is done, so ask again, less and less often.
        wait = min(max(1, (now - candidate.ci_since) / 10), 30)
        return Hold("Waiting for the forge to work out whether the pull request can merge", until=now + wait)
    if facts.pull.mergeability == "blocked":
        return Hold("Waiting for one of the branch's rules to be met, such as resolved threads", on_person=True)
    return None


RULES = (
    _red_ci,
    _retargeted,
    _draft,
    _turned_off,
    _changes_requested,
    _unapproved,
    _short_of_approvals,
    _pending_ci,
    _forge_not_ready,
)


def first_hold(candidate: Candidate) -> Hold | None:
    return next(filter(None, (rule(candidate) for rule in RULES)), None)


def is_expected(candidate: Candidate) -> bool:
    """People know that the merge waits for them, since they were asked to approve it or have held it themselves."""
    is_theirs = candidate.needs_approval or candidate.facts.pull.draft or not candidate.merging_is_on
    return is_theirs and candidate.ci.state != "red"
