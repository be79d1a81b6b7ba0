"""What each command from a trusted person does."""

from dataclasses import replace
from typing import assert_never

from towline.core import (
    answers,
    assigning,
    batch,
    budget,
    commands,
    control,
    once,
    planning,
    requesting,
    starting,
    world,
)
from towline.core.events import Observed
from towline.core.move import Move
from towline.core.requesting import Request
from towline.core.stances import Asking, Blocked, Failed, Retrying, Stopping, Watching, Working
from towline.core.utterances import Utterance

MAKING_WAY = Blocked("Stopped for a newer command; `/run` carries on")


def obey(move: Move, seen: Observed, said: Utterance, command: commands.Command) -> bool:
    """Returns False if the command must wait until the running step has stopped."""
    reply: str | None = None
    match command:
        case commands.Run() | commands.Retry() | commands.Ask() | commands.Orchestrate():
            request = Request(command, said, seen)
            if (reply := requesting.objection(move, request)) is None:
                if not _make_way(move, request):
                    return False
                reply = _start(move, request)
        case commands.Allow():
            if not answers.decide_on(move, command, said.author.login):
                reply = f"No request with that ID is open. {move.ticket.reason}."
        case commands.Base(name):
            if not planning.choose_base(move, name):
                reply = f"The work is pinned to `{move.ticket.work.base}`. Another base needs a new issue."
        case commands.Stop():
            reply = _stop(move, said)
        case commands.Help():
            move.tell("", said.number, "help")
        case commands.Merge():
            reply = "That approves nothing here. Approve the pull request with a review, or see `/oc help`."
        case commands.Garbled(problem):
            reply = f"{problem} `/oc help` lists the commands."
        case _:
            assert_never(command)
    if reply:
        move.tell(reply, said.number)
    return True


def _make_way(move: Move, request: Request) -> bool:
    """Returns whether the way is clear already."""
    if request.starts_afresh(move.ticket) and isinstance(move.ticket.stance, Working):
        move.halt(MAKING_WAY)
    return not isinstance(move.ticket.stance, Stopping)


def _start(move: Move, request: Request) -> str | None:
    ticket, command, said, seen = move.ticket, request.command, request.said, request.seen
    starts_afresh = request.starts_afresh(ticket)
    ticket.venue = said.number
    world.override_labels(move, seen, said.at)
    if isinstance(command, commands.Orchestrate):
        return batch.start(move, seen, said.author)
    if seen.batch_holds and starts_afresh and ticket.phase == "triage":
        return assigning.adopt(move, seen, said.author)
    if isinstance(command, commands.Ask):
        start = starting.start_on_pull if seen.issue.is_pull else starting.start_on_issue
        return start(move, seen, said.author, command.verb, command.route, said.note(addressed=True))
    turns = command.turns if isinstance(command, commands.Run) else None
    if turns is not None or starts_afresh:
        ticket.max_turns = turns
    if not starts_afresh:
        return _carry_on(move, said)
    starting.start_change(move, seen, said.author)
    return None


def _carry_on(move: Move, said: Utterance) -> str | None:
    ticket, stance = move.ticket, move.ticket.stance
    if isinstance(stance, Asking) and answers.go_ahead(move, stance, said.author.login):
        return None
    if not isinstance(stance, Blocked | Failed | Retrying | Watching):
        batch_note = f" It is part of the batch #{ticket.origin.master}." if ticket.origin.master else ""
        return f"I am on this already.{batch_note} {ticket.reason}. `/run --reset` on the issue starts over."
    ticket.spend = budget.granted(ticket, move.settings, move.now)
    ticket.brief = replace(ticket.brief, requester=ticket.brief.requester or said.author)
    if isinstance(stance, Failed):
        ticket.turn = 0
    move.forget(once.WATCHING)
    control.resume(move)
    return None


def _stop(move: Move, said: Utterance) -> str:
    ticket = move.ticket
    if not ticket.is_live:
        return "Nothing is running."
    ticket.feedback = ()
    # A time also voids approvals that are not in sight yet, as of a pull request that is still being opened.
    move.remember(once.stopped(said.at))
    control.cancel_round(move)
    return "Stopped. `/run` carries on."


def acknowledge_merge(move: Move, said: Utterance) -> None:
    """The approval itself is read from the comments at each weighing, so that deleting it withdraws it."""
    publication = move.ticket.publication
    if not move.ticket.is_live or (publication is None and move.ticket.phase != "publish"):
        move.tell("I merge only pull requests that I opened, and none is open here.", said.number)
    elif publication and (said.comment or 0) <= publication.after_comment:
        move.tell(f"That came before {publication.commit[:7]} was published. Say it again to approve it.", said.number)
    elif said.at <= once.last_stop(move.ticket.once):
        move.tell("That came together with a stop. Say it again to approve the commit.", said.number)
    elif move.ticket.status in ("blocked", "failed"):
        move.tell(f"I cannot merge yet. {move.ticket.reason}. `/run` carries on.", said.number)
    elif reaction := said.reaction():
        move.send(reaction)
