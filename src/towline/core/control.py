"""Cancelling a round, and carrying on after a stop."""

from dataclasses import replace

from towline.core import labels, once, planning, reviewing, verifying
from towline.core.move import Move
from towline.core.stances import Asking, Blocked, Finished, Stopping, Watching, Working
from towline.core.steps import (
    Code,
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
        move.forget(*map(once.stop_label, labels.STOPPING))
    has_rounds = ticket.job == "change" and ticket.is_taken_up
    move.halt(Watching() if has_rounds else Finished("dropped", "Stopped on request"))
