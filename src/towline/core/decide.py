"""The one entrance to `core`: a ticket and an event in, the next ticket and its effects out."""

from dataclasses import replace
from typing import assert_never

from towline.core import (
    approval,
    assigning,
    attempts,
    batch,
    ci,
    control,
    events,
    listening,
    orders,
    outcomes,
    triaging,
    weighing,
    world,
)
from towline.core.move import Decision, Move
from towline.core.policy import Policy
from towline.core.stances import Closed, Finished, Retrying, Stopping
from towline.core.steps import Conclude, SlotStep
from towline.core.ticket import Ticket


def decide(ticket: Ticket, event: events.Event, policy: Policy, now: float) -> Decision:
    move = Move(ticket, policy, now)
    match event:
        case events.Observed():
            _observe(move, event)
        case events.Vanished(reason):
            if ticket.is_live:
                move.halt(Finished("gone", reason))
        case events.Tick():
            _wake(move)
        case events.WorkspaceLost():
            control.lose_workspace(move)
        case events.Began():
            attempts.begin(move, event)
        case events.Ended():
            _end(move, event)
        case events.Order():
            orders.carry_out(move, event)
        case events.FinishedByHand():
            orders.rejoin(move, event)
        case events.Assigned():
            assigning.assigned(move, event)
        case _:
            assert_never(event)
    return move.decision()


def _wake(move: Move) -> None:
    ticket = move.ticket
    if ticket.wake_at is not None and ticket.wake_at <= move.now:
        ticket.wake_at = None
        move.wants_look = not isinstance(ticket.stance, Retrying)
        attempts.retry_if_due(move)


def _observe(move: Move, seen: events.Observed) -> None:
    ticket = move.ticket
    if isinstance(ticket.stance, Closed):
        return
    if ticket.publication and (seen.pull is None or seen.pull.pull.number != ticket.publication.pull):
        # The look began before the pull request was opened.
        move.wants_look = True
        return
    if seen.pull:
        approval.bind(ticket, seen.pull.reviews)
        ci.remember_names(ticket, seen.pull)
    if seen.batch_is_over:
        ticket.origin = replace(ticket.origin, master=None)
    world.notice_endings(move, seen)
    world.notice_edits(move, seen)
    replied = listening.listen(move, seen)
    world.notice_labels(move, seen)
    triaging.consider(move, seen, replied=replied)
    weighing.weigh(move, seen)
    batch.advance(move, seen)


def _end(move: Move, event: events.Ended) -> None:
    ticket, stance = move.ticket, move.ticket.stance
    ticket.spend = replace(ticket.spend, usd=ticket.spend.usd + event.usd)
    if ticket.is_doing(event.effect):
        outcomes.follow(move, event.outcome)
    elif isinstance(stance, Stopping) and stance.effect == event.effect:
        move.wants_look = True
        # What reached the forge is recorded. An agent's or a check's late result is dropped.
        if not isinstance(ticket.step, SlotStep) and not isinstance(event.outcome, outcomes.Setback):
            outcomes.follow(move, event.outcome)
        is_ending = isinstance(ticket.stance, Finished) or isinstance(ticket.step, Conclude)
        if ticket.stance == stance or not is_ending:
            move.come_to(stance.then)
    else:
        # A withdrawn merge may have gone through all the same.
        move.wants_look = ticket.is_live
