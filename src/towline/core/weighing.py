"""Weighing a published commit against fresh facts: merge it, mend it, or say what it waits for."""

from towline.core import approval, ci, gate, holds, merging, once, planning
from towline.core.ci import Ci
from towline.core.effects import Say, Summon
from towline.core.events import Observed, PullFacts
from towline.core.holds import Candidate, Hold
from towline.core.move import Move
from towline.core.records import GateView, Publication
from towline.core.stances import Retrying, Waiting, Watching, Working
from towline.core.steps import Merge, Phase, Prepare, Rest
from towline.core.ticket import Ticket


def weigh(move: Move, seen: Observed) -> None:
    ticket, publication, facts = move.ticket, move.ticket.publication, seen.pull
    if not _is_open_to_news(ticket):
        return
    if ticket.feedback:
        _keep_cancelled(move)
        planning.take_feedback(move)
    elif publication and (facts is None or facts.commit != publication.commit):
        move.wants_look = True
    elif publication and facts:
        _weigh_branch(move, publication, seen, facts)


def _is_open_to_news(ticket: Ticket) -> bool:
    """Nothing is running but a merge, which can still be withdrawn."""
    is_resting = isinstance(ticket.step, Rest) and isinstance(ticket.stance, Waiting | Watching)
    is_merging = isinstance(ticket.step, Merge) and isinstance(ticket.stance, Working | Retrying)
    return (is_resting or is_merging) and ticket.is_taken_up and ticket.job == "change"


def _is_cancelled(ticket: Ticket) -> bool:
    """A cancelled round spends nothing more, but a person can still approve what it has published."""
    return isinstance(ticket.stance, Watching) or once.WATCHING in ticket.once


def _keep_cancelled(move: Move) -> None:
    """The next step replaces the stance, and the ticket must come back to it if that step leads nowhere."""
    if _is_cancelled(move.ticket):
        move.remember(once.WATCHING)


def _weigh_branch(move: Move, publication: Publication, seen: Observed, facts: PullFacts) -> None:
    pull = facts.pull
    needs_base = pull.mergeability in ("conflict", "behind") and pull.base == move.ticket.work.base
    if pull.head == publication.commit and not needs_base:
        _weigh_commit(move, publication, seen, facts)
    elif _is_cancelled(move.ticket):
        _keep_watching(move, Hold("The branch has moved or conflicts"))
    else:
        move.start(Prepare(None, merge_base=needs_base))


def _weigh_commit(move: Move, publication: Publication, seen: Observed, facts: PullFacts) -> None:
    ticket, state, excuse = move.ticket, ci.read(move, seen, facts), None
    if state.state == "red" and not _is_cancelled(ticket):
        excuse = ci.examine(move, facts.pull, state)
        if excuse is None:
            return

    objections = _objections(move, publication, seen, facts, state)
    approver = approval.approver(ticket, publication, seen, facts, move.policy)
    since = ticket.gate.since if ticket.gate else move.now
    ticket.gate = view = GateView(objections, state.reason, approver, since, state.state)
    candidate = Candidate(
        facts=facts,
        base=ticket.work.base,
        ci=state,
        record=ticket.ci,
        excuse=excuse,
        needs_approval=bool(objections) and not approver,
        merging_is_on=move.settings.merge.enabled,
        now=move.now,
    )
    if (hold := holds.first_hold(candidate)) is None:
        _keep_cancelled(move)
        merging.start(move, publication.commit, facts.rules)
    elif _is_cancelled(ticket):
        _keep_watching(move, hold)
    else:
        _call_people(move, publication, candidate, objections, hold)
        _wait(move, publication, view, hold)


def _objections(move: Move, publication: Publication, seen: Observed, facts: PullFacts, state: Ci) -> tuple[str, ...]:
    """Every reason why the commit needs a person."""
    objections = list(gate.objections(move.ticket, publication.proof, seen, facts, move.policy))
    if state.state == "absent":
        objections.append(state.reason)
    if _is_cancelled(move.ticket):
        objections.append("its round was cancelled")
    if not move.settings.merge.enabled:
        objections.append("merging is turned off")
    return tuple(objections)


def _call_people(
    move: Move, publication: Publication, candidate: Candidate, objections: tuple[str, ...], hold: Hold
) -> None:
    if candidate.needs_approval and move.first_time(once.summoned(publication.commit)):
        login = next(iter(approval.objectors(candidate.facts)), move.responsible)
        # Where nobody expected an unattended merge, a review request says it all.
        items = () if objections == (gate.NOT_ELIGIBLE,) else objections
        move.send(Summon(login, Say(publication.pull, "human_review", publication.commit, items=items, to=login)))
    is_news = hold.on_person and not holds.is_expected(candidate)
    if is_news and move.first_time(once.told(publication.commit, hold.reason)):
        move.notify(f"{hold.reason}.", publication.pull)


def _wait(move: Move, publication: Publication, view: GateView, hold: Hold) -> None:
    remind_at = view.since + move.settings.merge.remind_hours * 3600
    if move.now >= remind_at and move.first_time(once.reminded(publication.commit)):
        move.notify(f"A reminder: {hold.reason}.", publication.pull)
    phase: Phase = "human_review" if view.objections else "merge"
    move.wait(phase, hold.reason, on_person=hold.on_person, until=_soonest(move.now, hold.until, remind_at))


def _keep_watching(move: Move, hold: Hold) -> None:
    ticket = move.ticket
    ticket.step, ticket.stance = Rest("human_review"), Watching(f"{Watching.reason}. {hold.reason}")
    ticket.wake_at = _soonest(move.now, hold.until)


def _soonest(now: float, *times: float | None) -> float | None:
    """A timer in the past would go off again and again."""
    return min((at for at in times if at and at > now), default=None)
