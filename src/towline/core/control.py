"""The operator's orders, and carrying on after a stop."""

from dataclasses import replace

from towline.core import approval, attempts, coding, labels, planning, reviewing, verifying
from towline.core.events import FinishedByHand, Observed, Order
from towline.core.move import Move
from towline.core.stances import Asking, Blocked, Closed, Failed, Finished, Retrying, Stopping, Watching, Working
from towline.core.steps import (
    AgentStep,
    Code,
    Conclude,
    Feedback,
    Merge,
    Prepare,
    Publish,
    Rest,
    Review,
    SlotStep,
    TheIssue,
    Verify,
)
from towline.core.utterances import utterances


def resume(move: Move) -> None:
    """Take up the step at which the ticket stalled."""
    ticket, step = move.ticket, move.ticket.step
    match step:
        case Review(commit) if ticket.verdict_on(commit):
            reviewing.review(move, commit)
        case Publish(proof):
            verifying.publish(move, proof)
        case Code(cause) if ticket.feedback:
            move.start(Prepare(cause))
        case Rest("triage"):
            move.wait("triage", "Waiting for a maintainer's `/run`", on_person=True)
            move.wants_look = True
        case Rest() if ticket.job == "change" and not ticket.publication:
            planning.start_round(move, Feedback(()) if ticket.brief.is_pull else TheIssue())
        case Rest() if ticket.publication and not ticket.verdict_on(ticket.publication.commit):
            reviewing.review(move, ticket.publication.commit)
        case Rest() | Merge():
            move.look_again(ticket.phase)
        case _:
            move.start(step)


def lose_workspace(move: Move) -> None:
    """What was not pushed is done again, from the last pushed commit."""
    ticket, step, stance = move.ticket, move.ticket.step, move.ticket.stance
    ticket.work = replace(ticket.work, workspace=ticket.work.workspace + 1)
    if not isinstance(step, SlotStep | Publish):
        return
    if isinstance(step, Verify | Publish):
        ticket.step = step = Prepare(ticket.work.cause)
    if isinstance(stance, Stopping):
        move.come_to(stance.then)
    elif isinstance(stance, Working) or (isinstance(stance, Asking) and stance.about == "push"):
        move.repeat(step)


def cancel_round(move: Move) -> None:
    ticket = move.ticket
    # A cancelled round can still merge, so cancelling must not lift a stop label's block.
    if isinstance(ticket.stance, Blocked):
        ticket.once -= {f"label:{name}" for name in labels.STOPPING}
    has_rounds = ticket.job == "change" and ticket.is_taken_up
    move.halt(Watching() if has_rounds else Finished("dropped", "Stopped on request"))


def carry_out(move: Move, order: Order) -> None:
    move.refusal = _objection(move, order)
    ticket = move.ticket
    if move.refusal:
        return
    match order.name:
        case "retry":
            if order.restart_session and isinstance(ticket.step, AgentStep | Prepare | Verify):
                session = move.new_session()
                if isinstance(ticket.step, Code | Prepare | Verify):
                    ticket.work = replace(ticket.work, session=session)
                if isinstance(ticket.step, AgentStep):
                    ticket.step = replace(ticket.step, session=session, news="")
            resume(move)
        case "restartworkflow":
            resume(move)
            if isinstance(ticket.step, AgentStep | Prepare):
                ticket.attempts = attempts.ATTEMPTS - 1
        case "cancelround":
            cancel_round(move)
        case "close":
            move.halt(Closed())
        case "resumetracking":
            assert order.observed
            ticket.seen |= {said.id for said in utterances(order.observed)}
            ticket.feedback = ()
            approval.void(ticket, order.observed)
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
    if isinstance(stance, Working) and isinstance(ticket.step, Publish | Merge | Conclude):
        return f"a {'push' if isinstance(ticket.step, Publish) else 'merge'} is under way; try again in a moment"
    if isinstance(stance, Stopping):
        return "it is still stopping; try again in a moment"
    if order.name == "close":
        return None
    if isinstance(stance, Finished):
        return "it is finished; `/run` on the issue starts it again"
    if order.name == "cancelround":
        return "its round is cancelled already" if isinstance(stance, Watching) else None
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
