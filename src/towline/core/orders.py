"""The operator's orders, and a session that the operator finished by hand."""

from dataclasses import replace

from towline.core import approval, attempts, coding, control
from towline.core.events import FinishedByHand, Observed, Order
from towline.core.move import Move
from towline.core.stances import Asking, Blocked, Closed, Failed, Finished, Retrying, Stopping, Watching, Working
from towline.core.steps import (
    AgentStep,
    Code,
    Conclude,
    Merge,
    Prepare,
    Publish,
    SlotStep,
    Verify,
)
from towline.core.ticket import Ticket
from towline.core.utterances import utterances

UNINTERRUPTIBLE: dict[type, str] = {Publish: "a push", Merge: "a merge", Conclude: "its last comment"}


def carry_out(move: Move, order: Order) -> None:
    move.refusal = _objection(move, order)
    if move.refusal:
        return
    match order.name:
        case "retry":
            if order.restart_session:
                _restart_session(move)
            control.resume(move)
        case "restartworkflow":
            control.resume(move)
            if isinstance(move.ticket.step, AgentStep | Prepare):
                move.ticket.attempts = attempts.ATTEMPTS - 1
        case "cancelround":
            control.cancel_round(move)
        case "close":
            move.halt(Closed())
        case "resumetracking":
            assert order.observed
            _track_again(move, order.observed)


def _restart_session(move: Move) -> None:
    ticket = move.ticket
    if not isinstance(ticket.step, SlotStep):
        return
    session = move.new_session()
    if isinstance(ticket.step, Code | Prepare | Verify):
        ticket.work = replace(ticket.work, session=session)
    if isinstance(ticket.step, AgentStep):
        ticket.step = replace(ticket.step, session=session, news="")


def _track_again(move: Move, seen: Observed) -> None:
    """Nothing that was said until now acts or approves."""
    ticket = move.ticket
    ticket.seen |= {said.id for said in utterances(seen)}
    ticket.feedback = ()
    approval.void(ticket, seen)
    if ticket.job == "change" and ticket.phase not in ("triage", "done"):
        move.come_to(Watching("Tracking was resumed; new feedback or `/run` starts a round"))
    else:
        move.come_to(Finished("dropped", "Tracking was resumed; a command starts new work"))


def _objection(move: Move, order: Order) -> str | None:
    ticket, stance = move.ticket, move.ticket.stance
    if order.name == "resumetracking":
        return _cannot_track(order.observed) if isinstance(stance, Closed) else "it is not closed"
    if isinstance(stance, Closed):
        return "it is closed; `towline resumetracking` takes it up again"
    if isinstance(stance, Working) and type(ticket.step) in UNINTERRUPTIBLE:
        return f"{UNINTERRUPTIBLE[type(ticket.step)]} is under way; try again in a moment"
    if isinstance(stance, Stopping):
        return "it is still stopping; try again in a moment"
    if order.name == "close":
        return None
    if isinstance(stance, Finished):
        return "it is finished; `/run` on the issue starts it again"
    if order.name == "cancelround":
        return "its round is cancelled already" if isinstance(stance, Watching) else None
    return _cannot_retry(ticket)


def _cannot_retry(ticket: Ticket) -> str | None:
    stance = ticket.stance
    if isinstance(stance, Blocked) and stance.over_budget:
        return "its budget is spent; a maintainer's `/run` on the issue grants more"
    if isinstance(stance, Asking):
        return f"it has an open question. {stance.reason}"
    if not isinstance(stance, Blocked | Failed | Retrying):
        return f"it has not stalled. {ticket.reason}"
    return None


def _cannot_track(seen: Observed | None) -> str | None:
    if seen is None or not seen.issue.open:
        return "its issue is not open"
    if seen.pull and seen.pull.pull.state != "open":
        return f"its pull request is {seen.pull.pull.state}"
    return None


def rejoin(move: Move, event: FinishedByHand) -> None:
    ticket, step = move.ticket, move.ticket.step
    cause = step.cause if isinstance(step, Code | Prepare) else None
    is_coding = isinstance(step, Prepare | Code | Verify | Publish) and ticket.work.session == event.session
    if not is_coding or not isinstance(ticket.stance, Blocked | Failed):
        move.refusal = f"its session is not stopped. {ticket.reason}"
    elif event.report.decision == "done":
        ticket.spend = replace(ticket.spend, usd=ticket.spend.usd + event.usd)
        coding.coded(move, Code(cause, session=event.session), event.report)
