"""A ticket that a batch, a schedule or `towline solve` hands over, and a child that waits for its turn."""

from dataclasses import replace
from math import inf

from towline.core import once, planning, starting, world
from towline.core.events import Assigned, Observed
from towline.core.facts import Person
from towline.core.move import Move
from towline.core.steps import TheIssue


def wait_for_turn(move: Move) -> None:
    move.wait("triage", f"Waiting for its turn in the batch #{move.ticket.origin.master}")


def adopt(move: Move, seen: Observed, requester: Person) -> str:
    """A stranger's child whose turn has not come keeps the text that its maintainer has read."""
    starting.take_up(move, seen, "change", requester)
    move.remember(once.ADOPTED)
    wait_for_turn(move)
    return f"Adopted. {move.ticket.reason}."


def assigned(move: Move, event: Assigned) -> None:
    ticket, origin, seen = move.ticket, event.origin, event.observed
    trusted = ticket.origin.trusted if origin.trusted is None else origin.trusted
    ticket.origin = replace(origin, trusted=trusted, task=origin.task or ticket.origin.task)
    if not event.start or ticket.is_taken_up or not seen.issue.open or ticket.status == "closed":
        return
    # A batch passes on its maintainer's request, but that maintainer may never have read a stranger's child.
    is_strangers_child = origin.master is not None and starting.is_from_stranger(ticket, seen.issue, move.policy)
    if is_strangers_child and once.ADOPTED not in ticket.once:
        return
    if ticket.status in ("running", "cancelling", "closing"):
        move.refusal = "its triage is still running"
        return
    world.override_labels(move, seen, -inf)
    if is_strangers_child:
        planning.start_round(move, TheIssue())
    else:
        starting.start_change(move, seen, event.requester, event.kind)
    move.forget(once.ADOPTED)
    move.wants_look = True
