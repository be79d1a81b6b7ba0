"""What each command from a trusted person does."""

from dataclasses import replace
from typing import assert_never

from towline.core import answers, approval, batch, budget, commands, control, labels, planning, starting, world
from towline.core.events import Observed
from towline.core.move import Move
from towline.core.stances import Asking, Blocked, Failed, Retrying, Stopping, Watching, Working
from towline.core.utterances import BODY, Utterance

MAKING_WAY = Blocked("Stopped for a newer command; `/run` carries on")


def can_start(command: commands.Command | None) -> bool:
    return isinstance(command, commands.Run | commands.Ask | commands.Orchestrate)


def obey(move: Move, seen: Observed, said: Utterance, command: commands.Command) -> bool:
    """Returns False if the command must wait until the running step has stopped."""
    reply: str | None = None
    match command:
        case commands.Run() | commands.Retry() | commands.Ask() | commands.Orchestrate():
            starts_afresh = not move.ticket.is_taken_up or (isinstance(command, commands.Run) and command.reset)
            reply = _objection(move, seen, said, command, starts_afresh=starts_afresh)
            if reply is None and starts_afresh and isinstance(move.ticket.stance, Working):
                move.halt(MAKING_WAY)
                if isinstance(move.ticket.stance, Stopping):
                    return False
            reply = reply or _start(move, seen, said, command, starts_afresh=starts_afresh)
        case commands.Allow():
            if not answers.decide_on(move, command, said.author.login):
                reply = f"No request with that ID is open. {move.ticket.reason}."
        case commands.Base(name):
            if not planning.choose_base(move, name):
                reply = f"The work is pinned to `{move.ticket.work.base}`. Another base needs a new issue."
        case commands.Stop():
            reply = _stop(move, seen, said)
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


def _objection(
    move: Move, seen: Observed, said: Utterance, command: commands.Command, *, starts_afresh: bool
) -> str | None:
    ticket, issue = move.ticket, seen.issue
    is_master = ticket.job == "batch" or any(label.name == labels.MASTER for label in issue.labels)
    is_stalled = ticket.is_taken_up and isinstance(ticket.stance, Blocked | Failed | Watching | Asking)
    if not issue.open:
        return "This is closed. Reopen it and ask again."
    if isinstance(command, commands.Orchestrate):
        if issue.is_pull or (ticket.is_taken_up and ticket.job != "batch"):
            return "`/orchestrate` works on an issue that lists other issues, and that I am not working on."
    elif is_master and not (is_stalled and isinstance(command, commands.Run) and not command.reset):
        return "This issue is a batch. `/orchestrate` works through its children."
    elif (
        ticket.origin.master is not None
        and ticket.phase == "triage"
        and not starting.is_from_stranger(ticket, issue, move.policy)
    ):
        return f"This issue belongs to the batch #{ticket.origin.master}, which starts it when its turn comes."
    elif isinstance(command, commands.Run) and (issue.is_pull or said.number != ticket.number) and not is_stalled:
        return "`/run` works on an issue. On a pull request, use `/oc review`, or `/oc fix` with what to change."
    if isinstance(command, commands.Ask) and command.verb == ("triage" if issue.is_pull else "review"):
        return "`triage` works on an issue, and `review` on a pull request."
    if issue.is_pull and starts_afresh and not isinstance(command, commands.Ask):
        return "There is nothing to repeat. On a pull request, use `/oc review`, or `/oc fix` with what to change."
    if starts_afresh and said.id != BODY and starting.changed_by_stranger_since(said.at, seen, move.policy):
        return "The title or text was changed after your comment. Please read it, and ask again if it is still right."
    return None


def _start(
    move: Move, seen: Observed, said: Utterance, command: commands.Command, *, starts_afresh: bool
) -> str | None:
    ticket = move.ticket
    ticket.venue = said.number
    world.override_labels(move, seen, said.at)
    if isinstance(command, commands.Orchestrate):
        return batch.start(move, seen, said.author)
    if seen.batch_holds and starts_afresh and ticket.phase == "triage":
        return batch.adopt(move, seen, said.author)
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
    ticket.once -= {"watching"}
    control.resume(move)
    return None


def _stop(move: Move, seen: Observed, said: Utterance) -> str:
    ticket = move.ticket
    if not ticket.is_live:
        return "Nothing is running."
    # Whoever says stop wants no merge on the strength of what was said before.
    ticket.feedback = ()
    approval.void(ticket, seen, until=said.at)
    control.cancel_round(move)
    return "Stopped. `/run` carries on."


def acknowledge_merge(move: Move, said: Utterance) -> None:
    """The approval itself is read from the comments at each weighing, so that deleting it withdraws it."""
    publication = move.ticket.publication
    if not move.ticket.is_live or (publication is None and move.ticket.phase != "publish"):
        move.tell("I merge only pull requests that I opened, and none is open here.", said.number)
    elif publication and (said.comment or 0) <= publication.after_comment:
        move.tell(f"That came before {publication.commit[:7]} was published. Say it again to approve it.", said.number)
    elif move.ticket.status in ("blocked", "failed"):
        move.tell(f"I cannot merge yet. {move.ticket.reason}. `/run` carries on.", said.number)
    elif reaction := said.reaction():
        move.send(reaction)
