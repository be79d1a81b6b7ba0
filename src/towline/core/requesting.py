"""A command that asks for work, and each reason to turn one down."""

from dataclasses import dataclass

from towline.core import labels, starting
from towline.core.commands import Ask, Orchestrate, Retry, Run
from towline.core.events import Observed
from towline.core.move import Move
from towline.core.stances import Asking, Blocked, Failed, Watching
from towline.core.ticket import Ticket
from towline.core.utterances import BODY, Utterance

ON_A_PULL = "On a pull request, use `/oc review`, or `/oc fix` with what to change."


@dataclass(frozen=True)
class Request:
    command: Run | Retry | Ask | Orchestrate
    said: Utterance
    seen: Observed

    def starts_afresh(self, ticket: Ticket) -> bool:
        return not ticket.is_taken_up or (isinstance(self.command, Run) and self.command.reset)


def _is_stalled(ticket: Ticket) -> bool:
    return ticket.is_taken_up and isinstance(ticket.stance, Blocked | Failed | Watching | Asking)


def _closed(move: Move, request: Request) -> str | None:
    return None if request.seen.issue.open else "This is closed. Reopen it and ask again."


def _cannot_be_a_master(move: Move, request: Request) -> str | None:
    if request.seen.issue.is_pull or (move.ticket.is_taken_up and move.ticket.job != "batch"):
        return "`/orchestrate` works on an issue that lists other issues, and that I am not working on."
    return None


def _is_a_master(move: Move, request: Request) -> str | None:
    ticket, command = move.ticket, request.command
    is_master = ticket.job == "batch" or any(label.name == labels.MASTER for label in request.seen.issue.labels)
    carries_on = _is_stalled(ticket) and isinstance(command, Run) and not command.reset
    if is_master and not carries_on:
        return "This issue is a batch. `/orchestrate` works through its children."
    return None


def _awaits_its_turn(move: Move, request: Request) -> str | None:
    """A stranger's child does need a maintainer's command, which adopts it."""
    ticket = move.ticket
    is_unstarted_child = ticket.origin.master is not None and ticket.phase == "triage"
    if is_unstarted_child and not starting.is_from_stranger(ticket, request.seen.issue, move.policy):
        return f"This issue belongs to the batch #{ticket.origin.master}, which starts it when its turn comes."
    return None


def _run_on_a_pull(move: Move, request: Request) -> str | None:
    is_on_pull = request.seen.issue.is_pull or request.said.number != move.ticket.number
    if isinstance(request.command, Run) and is_on_pull and not _is_stalled(move.ticket):
        return f"`/run` works on an issue. {ON_A_PULL}"
    return None


def _misplaced_verb(move: Move, request: Request) -> str | None:
    misplaced = "triage" if request.seen.issue.is_pull else "review"
    if isinstance(request.command, Ask) and request.command.verb == misplaced:
        return "`triage` works on an issue, and `review` on a pull request."
    return None


def _nothing_to_repeat(move: Move, request: Request) -> str | None:
    if request.seen.issue.is_pull and request.starts_afresh(move.ticket) and not isinstance(request.command, Ask):
        return f"There is nothing to repeat. {ON_A_PULL}"
    return None


def _changed_since(move: Move, request: Request) -> str | None:
    adopts = request.starts_afresh(move.ticket) and request.said.id != BODY
    if adopts and starting.changed_by_stranger_since(request.said.at, request.seen, move.policy):
        return "The title or text was changed after your comment. Please read it, and ask again if it is still right."
    return None


FOR_A_BATCH = (_closed, _cannot_be_a_master, _changed_since)
FOR_ONE_SUBJECT = (
    _closed,
    _is_a_master,
    _awaits_its_turn,
    _run_on_a_pull,
    _misplaced_verb,
    _nothing_to_repeat,
    _changed_since,
)


def objection(move: Move, request: Request) -> str | None:
    rules = FOR_A_BATCH if isinstance(request.command, Orchestrate) else FOR_ONE_SUBJECT
    return next(filter(None, (rule(move, request) for rule in rules)), None)
