"""Whether CI is green on a commit, and what to do when it is red."""

from dataclasses import dataclass, replace

from towline.core import coding, once
from towline.core.events import Observed, PullFacts
from towline.core.facts import Check, CheckFailure, Pull
from towline.core.move import Move
from towline.core.records import CiRecord, CiState
from towline.core.steps import Diagnose, Prepare, RedCi, Rerun
from towline.core.ticket import Ticket

SETTLING_SECONDS = 60.0
BASE_RECHECK_SECONDS = 600.0
FOR_A_PERSON = frozenset({"cla", "easycla", "dco", "label", "labels", "signoff", "signedoff"})


@dataclass(frozen=True)
class Ci:
    state: CiState
    reason: str
    failed: tuple[Check, ...] = ()
    settles_at: float | None = None


def _names(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(set(names)))


def remember_names(ticket: Ticket, facts: PullFacts) -> None:
    if ticket.publication and facts.commit == ticket.publication.commit:
        ticket.ci = replace(ticket.ci, names=ticket.ci.names | {check.name for check in facts.checks})


def judge(checks: tuple[Check, ...], required: set[str], record: CiRecord, since: float, now: float) -> Ci:
    current = [check for check in checks if check.id not in record.rerun or check.state != "failed"]
    if failed := tuple(check for check in current if check.state == "failed"):
        return Ci("red", f"CI failed: {_names([check.name for check in failed])}", failed)
    # A check that was seen once, or is required, is pending while it is absent.
    absent = (required | record.names) - {check.name for check in current}
    awaited = [*absent, *(check.name for check in checks if check.state == "pending" or check not in current)]
    if awaited:
        return Ci("pending", f"Waiting for CI: {_names(awaited)}")
    if not required and now < since + SETTLING_SECONDS:
        reason = f"Allowing {SETTLING_SECONDS:.0f} s for CI checks to appear, as no setting or rule names them"
        return Ci("pending", reason, settles_at=since + SETTLING_SECONDS)
    if any(check.state == "passed" for check in current):
        return Ci("green", "CI is green")
    return Ci("absent", "no CI check has run and passed")


def read(move: Move, seen: Observed, facts: PullFacts) -> Ci:
    ticket = move.ticket
    if ticket.work.wiki:
        return Ci("green", "A wiki has no CI")
    # Marking a draft ready can start more checks, so the time for them to appear begins then.
    since = None if facts.pull.draft else ticket.ci.since or move.now
    ticket.ci = replace(ticket.ci, since=since)
    required = {*move.settings.merge.required_checks, *facts.rules.required_checks}
    return judge(facts.checks, required, ticket.ci, max(since or move.now, seen.steady_since), move.now)


def _needs_a_person(check: Check) -> bool:
    words = "".join(letter if letter.isalnum() else " " for letter in check.name.lower().replace("-off", "off"))
    return not FOR_A_PERSON.isdisjoint(words.split())


def examine(move: Move, pull: Pull, ci: Ci) -> str | None:
    """Starts a diagnosis, or says why the red stays."""
    record = move.ticket.ci
    if any(label.name == "no-auto" for label in pull.labels):
        return f"{ci.reason}. The `no-auto` label keeps me from repairing it"
    if record.repaired:
        return f"{ci.reason}. One repair of {pull.head[:7]} has been tried"
    is_due = record.judge_again_at is not None and record.judge_again_at <= move.now
    if is_due or any(check.id not in record.judged for check in ci.failed):
        move.start(Diagnose(pull.head, ci.failed))
        return None
    return record.excuse


def diagnosed(move: Move, step: Diagnose, failures: tuple[CheckFailure, ...]) -> None:
    ticket, earlier = move.ticket, move.ticket.ci
    ticket.ci = replace(earlier, judged=earlier.judged | {check.id for check in step.checks}, judge_again_at=None)
    ours = tuple(f for f in failures if f.started and not f.red_on_base and not _needs_a_person(f.check))
    if not ours:
        ticket.ci = replace(ticket.ci, excuse=_excuse(failures))
        if any(failure.red_on_base for failure in failures):
            ticket.ci = replace(ticket.ci, judge_again_at=move.now + BASE_RECHECK_SECONDS)
        move.look_again("review")
    elif earlier.judge_again_at is not None and move.first_time(once.base_mended(step.commit)):
        # A re-run would test the old base again, so the mended one has to be merged in.
        ticket.ci = replace(ticket.ci, judged=frozenset())
        move.start(Prepare(None, merge_base=True))
    elif all(failure.can_rerun for failure in ours) and move.first_time(once.ci_rerun(step.commit)):
        move.start(Rerun(step.commit, ours))
    else:
        repair(move, ours)


def _excuse(failures: tuple[CheckFailure, ...]) -> str:
    failure = failures[0]
    name = f"`{failure.check.name}`"
    if not failure.started:
        return f"The CI job {name} never started. Waiting for a maintainer to mend that and run it again"
    if failure.red_on_base:
        return f"{name} fails on the base branch too. Waiting for the base to be mended, or for a re-run that passes"
    return f"{name} failed, and only a person can satisfy that check"


def was_rerun(move: Move, step: Rerun) -> None:
    move.ticket.ci = replace(move.ticket.ci, rerun=frozenset(failure.check.id for failure in step.failures))
    move.look_again("review")


def repair(move: Move, failures: tuple[CheckFailure, ...]) -> None:
    move.ticket.ci = replace(move.ticket.ci, repaired=coding.has_turns(move))
    coding.take_turn(move, RedCi(failures), f"CI fails on {_names([failure.check.name for failure in failures])}")
