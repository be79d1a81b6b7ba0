"""Giving each new comment and review its one chance to act."""

from dataclasses import replace
from itertools import dropwhile
from math import inf

from towline.core import answers, approval, obeying, once
from towline.core.commands import Ask, Base, Command, Garbled, Orchestrate, Run, Stop, parse, shorthand
from towline.core.events import Observed
from towline.core.move import Move
from towline.core.policy import Policy
from towline.core.speech import is_pleasantry
from towline.core.stances import Asking, Stopping
from towline.core.utterances import BODY, Utterance, is_reporters, utterances

CLOCK_SLACK = 60.0
EDITED = "That was edited before I read it, and an edit never acts. Please post it as a new comment."
Opening = Run | Ask | Orchestrate
"""The commands that can start work on a subject."""


def listen(move: Move, seen: Observed) -> bool:
    """Returns whether the reporter or a maintainer said something that triage should hear."""
    ticket, policy = move.ticket, move.policy
    horizon = policy.horizon if seen.horizon is None else seen.horizon
    stream, question, replied = utterances(seen), ticket.stance, False
    replies = _said_after(question, stream, policy) if isinstance(question, Asking) else set()
    for said in _unheard(move, stream, seen.horizon):
        is_trusted = policy.listens_to(said.author, said.body)
        if isinstance(ticket.stance, Stopping):
            break
        if ticket.is_concluding:
            if is_trusted:
                move.remember(once.UNHEARD)
            continue
        counts = is_trusted and said.at >= horizon
        command = parse(said.body, move.settings.mentions) if counts else None
        if command is None and said.id != BODY and (is_trusted or is_reporters(said, seen)):
            if ticket.phase == "triage" and ticket.status == "running":
                continue  # It is heard after this pass, when it can lead to another.
            replied = replied or said.at >= horizon
        is_reply = said.id in replies and ticket.stance == question
        if not counts or _hear(move, seen, said, command, is_reply=is_reply):
            ticket.seen |= {said.id}
    return replied


def _said_after(question: Asking, stream: list[Utterance], policy: Policy) -> set[str]:
    def asks(said: Utterance) -> bool:
        return policy.own_key(said.author, said.body) == question.post

    # If the question was deleted, or could not be posted, the clock has to tell what came after it.
    asked_by = inf if any(map(asks, stream)) else question.at + CLOCK_SLACK
    return {said.id for said in dropwhile(lambda said: not asks(said) and said.at <= asked_by, stream)}


def _unheard(move: Move, stream: list[Utterance], since: float | None) -> list[Utterance]:
    """With `since`, which looks back through history, only the last request counts, unless a stop followed it."""
    ticket, policy = move.ticket, move.policy
    if since is None:
        return [said for said in stream if said.id not in ticket.seen]
    history = {said.id for said in stream if said.at < policy.horizon}
    ticket.seen |= history
    if ticket.spend.runs or ticket.is_live:
        return []
    heard = [said for said in stream if said.at >= since and policy.listens_to(said.author, said.body)]
    for said in reversed(heard):
        command = parse(said.body, move.settings.mentions) or shorthand(said.body)
        if isinstance(command, Stop):
            break
        if isinstance(command, Opening):
            return [said] if said.id in history or said.id not in ticket.seen else []
    return []


def _hear(move: Move, seen: Observed, said: Utterance, command: Command | None, *, is_reply: bool) -> bool:
    """Returns False if the comment must wait until the running step has stopped."""
    ticket, stance = move.ticket, move.ticket.stance
    if said.id == BODY and (not isinstance(command, Opening | Garbled) or ticket.is_taken_up or seen.issue.is_pull):
        return True
    if command is None and ticket.is_taken_up and not said.edited:
        command = shorthand(said.body)
    if _approves(move, said):
        obeying.acknowledge_merge(move, said)
        return True
    if command and (reaction := said.reaction()) and move.first_time(once.reacted(said.id)):
        move.send(reaction)
    if isinstance(command, Ask) and not is_reply and not said.review and is_pleasantry(said.body):
        return True
    is_talk = command is None or (isinstance(command, Ask | Base) and ticket.is_taken_up)
    if is_talk and is_reply and isinstance(stance, Asking) and stance.about in ("question", "plan"):
        if said.body.strip():
            ticket.venue = said.number
            answers.answer(move, stance, said.note())
    elif command is None or (isinstance(command, Ask) and ticket.is_taken_up):
        _queue(move, said, command)
    elif said.edited:
        move.tell(EDITED, said.number)
    else:
        return obeying.obey(move, seen, said, command)
    return True


def _approves(move: Move, said: Utterance) -> bool:
    is_plain_comment = not (said.edited or said.spot or said.review)
    return is_plain_comment and approval.says_merge(said.body, move.settings)


def _queue(move: Move, said: Utterance, request: Ask | None) -> None:
    ticket = move.ticket
    if request and (ticket.job != "change" or request.verb in ("review", "triage")):
        move.tell(f"I am on this already. {ticket.reason}.", said.number)
        return
    if ticket.is_taken_up and ticket.job == "change" and _has_substance(said, request):
        only_asks = request is not None and request.verb in ("investigate", "explain")
        ticket.feedback += (replace(said.note(addressed=request is not None), only_asks=only_asks),)
        if request and request.route:
            ticket.brief = replace(ticket.brief, route=request.route)
        ticket.venue = said.number
        if request and ticket.status in ("blocked", "failed"):
            move.tell(f"Noted. {ticket.reason}. `/run` carries on, with your comment.", said.number)


def _has_substance(said: Utterance, request: Ask | None) -> bool:
    if said.review == "changes_requested":
        return True
    if request:
        return request.verb is not None or not is_pleasantry(request.text)
    return said.review not in ("approved", "dismissed") and bool(said.body.strip()) and not is_pleasantry(said.body)
