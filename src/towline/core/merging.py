"""Weighing a published commit against fresh facts: merge it, mend it, or say what it waits for."""

from dataclasses import dataclass, replace

from towline.core import approval, attempts, ci, gate, planning
from towline.core.ci import Ci
from towline.core.effects import Say, Summon
from towline.core.events import NotMerged, Observed, PullFacts
from towline.core.move import Move
from towline.core.records import GateView, Publication
from towline.core.stances import Retrying, Waiting, Watching, Working
from towline.core.steps import Conclude, Merge, Phase, Prepare, Rest

QUEUE_WAIT = 600.0
STUCK_CI_SECONDS = 6 * 3600.0


@dataclass(frozen=True)
class Hold:
    reason: str
    on_person: bool = False
    until: float | None = None


def weigh(move: Move, seen: Observed) -> None:
    ticket, publication, facts = move.ticket, move.ticket.publication, seen.pull
    watching = isinstance(ticket.stance, Watching)
    resting = isinstance(ticket.step, Rest) and isinstance(ticket.stance, Waiting | Watching)
    merging = isinstance(ticket.step, Merge) and isinstance(ticket.stance, Working | Retrying)
    if not (resting or merging) or not ticket.is_taken_up or ticket.job != "change":
        return
    if ticket.feedback:
        if watching:
            move.first_time("watching")
        planning.take_feedback(move)
    elif publication and (facts is None or facts.commit != publication.commit):
        move.wants_look = True
    elif publication and facts:
        _weigh_commit(move, publication, seen, facts, watching=watching or "watching" in ticket.once)


def _weigh_commit(move: Move, publication: Publication, seen: Observed, facts: PullFacts, *, watching: bool) -> None:
    ticket, pull = move.ticket, facts.pull
    needs_base = pull.mergeability in ("conflict", "behind") and pull.base == ticket.work.base
    if pull.head != publication.commit or needs_base:
        if watching:
            return _keep_watching(move, "The branch has moved or conflicts")
        return move.start(Prepare(None, merge_base=needs_base))

    state = _ci_now(move, seen, facts)
    excuse = None
    if state.state == "red" and not watching:
        may_repair = all(label.name != "no-auto" for label in pull.labels)
        if (excuse := ci.examine(move, publication.commit, state, may_repair=may_repair)) is None:
            return None

    objections = gate.objections(ticket, publication.proof, seen, facts, move.policy)
    objections += (state.reason,) if state.state == "absent" else ()
    objections += ("its round was cancelled",) if watching else ()
    objections += () if move.settings.merge.enabled else ("merging is turned off",)
    approver = approval.approver(ticket, publication, seen, facts, move.policy)
    ticket.gate = GateView(
        objections, state.reason, approver, ticket.gate.since if ticket.gate else move.now, state.state
    )

    hold = _hold(move, publication, facts, state, excuse, needs_approval=bool(objections) and not approver)
    if hold is None:
        if watching:
            move.first_time("watching")
        return _merge(move, publication, facts)
    if watching:
        return _keep_watching(move, hold.reason, hold.until)
    if objections and not approver and move.first_time(f"summon:{publication.commit}"):
        named = tuple(objection for objection in objections if objection != gate.NOT_ELIGIBLE)
        notice = Say(publication.pull, "human_review", publication.commit, items=named and objections)
        login = next(iter(approval.objectors(facts)), move.responsible)
        move.send(Summon(login, replace(notice, to=login)))
    is_news = state.state == "red" or not (
        pull.draft or (objections and not approver) or not move.settings.merge.enabled
    )
    if hold.on_person and is_news and move.first_time(f"told:{publication.commit}:{hold.reason}"):
        move.send(Say(publication.pull, "note", f"{hold.reason}.", to=move.responsible))
    return _wait(move, publication, "human_review" if objections else "merge", hold)


def _ci_now(move: Move, seen: Observed, facts: PullFacts) -> Ci:
    if move.ticket.work.wiki:
        return Ci("green", "A wiki has no CI")
    record = move.ticket.ci
    # Marking a draft ready can start more checks, so the time for them to appear begins then.
    since = None if facts.pull.draft else record.since or move.now
    record = replace(record, since=since)
    move.ticket.ci = record
    required = {*move.settings.merge.required_checks, *facts.rules.required_checks}
    return ci.judge(facts.checks, required, record, max(since or move.now, seen.steady_since), move.now)


def _hold(
    move: Move, publication: Publication, facts: PullFacts, state: Ci, excuse: str | None, *, needs_approval: bool
) -> Hold | None:
    pull, commit = facts.pull, publication.commit[:7]
    if state.state == "red":
        return Hold(excuse or state.reason, on_person=True, until=move.ticket.ci.judge_again_at)
    if pull.base != move.ticket.work.base:
        return Hold(f"The pull request must target `{move.ticket.work.base}` again, or be merged by hand", True)
    if pull.draft:
        return Hold("Waiting for the draft to be marked ready", on_person=True)
    if not move.settings.merge.enabled:
        return Hold(f"Waiting for a maintainer to merge {commit}, as merging is turned off", on_person=True)
    if against := approval.objectors(facts):
        return Hold(f"Waiting for {', '.join(against)} to approve {commit} or dismiss their change request", True)
    if needs_approval:
        return Hold(f"Waiting for approval of {commit}", on_person=True)
    if missing := approval.missing_approvals(facts):
        return Hold(f"Waiting for {missing} more approving review of {commit}, by the branch's rules", on_person=True)
    if state.state == "pending":
        stuck_at = (move.ticket.ci.since or move.now) + STUCK_CI_SECONDS
        return Hold(
            state.reason, on_person=move.now >= stuck_at and not state.settles_at, until=state.settles_at or stuck_at
        )
    if facts.rules.merge_queue:
        # The queue applies the branch's rules itself.
        return None
    if pull.mergeability == "unknown":
        # No notification says when the forge is done, so ask again, less and less often.
        wait = min(max(1, (move.now - (move.ticket.ci.since or move.now)) / 10), 30)
        return Hold("Waiting for the forge to work out whether the pull request can merge", until=move.now + wait)
    if pull.mergeability == "blocked":
        return Hold("Waiting for one of the branch's rules to be met, such as resolved threads", on_person=True)
    return None


def _wait(move: Move, publication: Publication, phase: Phase, hold: Hold) -> None:
    assert move.ticket.gate
    remind_at = move.ticket.gate.since + move.settings.merge.remind_hours * 3600
    if move.now >= remind_at and move.first_time(f"remind:{publication.commit}"):
        move.send(Say(publication.pull, "note", f"A reminder: {hold.reason}.", to=move.responsible))
    timers = [at for at in (hold.until, remind_at) if at and at > move.now]
    move.wait(phase, hold.reason, on_person=hold.on_person, until=min(timers, default=None))


def _keep_watching(move: Move, reason: str, until: float | None = None) -> None:
    ticket, until = move.ticket, until if until and until > move.now else None
    ticket.step, ticket.stance, ticket.wake_at = Rest("human_review"), Watching(f"{Watching.reason}. {reason}"), until


def _merge(move: Move, publication: Publication, facts: PullFacts) -> None:
    allowed, wanted = facts.rules.merge_methods, move.settings.merge.method
    step = Merge(
        publication.commit, wanted if wanted in allowed or not allowed else allowed[0], facts.rules.merge_queue
    )
    if move.ticket.step != step:
        move.start(step)


def merged(move: Move, commit: str) -> None:
    assert move.ticket.publication
    what = "Pushed the wiki" if move.ticket.work.wiki else f"Merged #{move.ticket.publication.pull}"
    move.start(Conclude("merged", f"{what} at {commit[:7]}"))


def not_merged(move: Move, step: Merge, outcome: NotMerged) -> None:
    """The forge's refusal is rarely final, so the merge is tried again for as long as the facts allow it."""
    ticket = move.ticket
    move.wants_look = True
    if outcome.queued:
        return attempts.retry_in(move, QUEUE_WAIT, "Waiting in the forge's merge queue")
    ticket.attempts += 1
    reason = f"The forge did not merge {step.commit[:7]}: {outcome.reason}"
    if ticket.attempts >= attempts.ATTEMPTS and move.first_time(f"declined:{step.commit}"):
        move.send(Say(ticket.number, "note", f"{reason}\n\nI will keep trying.", to=move.responsible))
    return attempts.retry_in(move, attempts.back_off(ticket.attempts), reason)
