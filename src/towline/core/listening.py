"""Giving each new comment and review its one chance to act."""

from dataclasses import replace
from math import inf

from towline.core import answers, approval, obeying
from towline.core.commands import Ask, Base, Command, Garbled, is_pleasantry, parse, shorthand
from towline.core.events import Observed
from towline.core.move import UNHEARD, Move
from towline.core.stances import Asking, Stopping
from towline.core.utterances import BODY, Utterance, utterances
from towline.text import markers

CLOCK_SLACK = 60.0


def listen(move: Move, seen: Observed) -> bool:
    """Returns whether the reporter or a maintainer said something that triage should hear."""
    ticket, policy = move.ticket, move.policy
    horizon = policy.horizon if seen.horizon is None else seen.horizon
    stream = utterances(seen)
    question = ticket.stance.post if isinstance(ticket.stance, Asking) else None
    is_posted = question is not None and any(policy.own_key(said.author, said.body) == question for said in stream)
    # If the question was deleted, or could not be posted, the clock has to tell what came after it.
    answers_from = ticket.stance.at + CLOCK_SLACK if isinstance(ticket.stance, Asking) and not is_posted else inf
    after_question = replied = False
    for said in _latest_request_only(move, stream, horizon) if seen.horizon is not None else stream:
        if isinstance(ticket.stance, Stopping):
            break
        if question and (policy.own_key(said.author, said.body) == question or said.at > answers_from):
            after_question = True
        if said.id in ticket.seen and not (seen.horizon is not None and said.at < policy.horizon):
            continue
        if ticket.is_concluding:
            if policy.listens_to(said.author, said.body):
                move.first_time(UNHEARD)
            continue
        is_trusted = policy.listens_to(said.author, said.body)
        is_reporter = said.author.id == seen.issue.author.id and markers.key_of(said.body) is None
        command = parse(said.body, move.settings.mentions) if is_trusted and said.at >= horizon else None
        if command is None and said.id != BODY and (is_trusted or is_reporter):
            if ticket.phase == "triage" and ticket.status == "running":
                continue  # It is heard after this pass, when it can lead to another.
            replied = replied or said.at >= horizon
        is_open = after_question and isinstance(ticket.stance, Asking) and ticket.stance.post == question
        if not is_trusted or said.at < horizon or _hear(move, seen, said, command, is_reply=is_open):
            ticket.seen |= {said.id}
    return replied


def _latest_request_only(move: Move, stream: list[Utterance], horizon: float) -> list[Utterance]:
    """Looking back through history, older requests were overtaken by the last one."""
    requests = [
        said
        for said in stream
        if said.at >= horizon and move.policy.listens_to(said.author, said.body)
        if obeying.can_start(parse(said.body, move.settings.mentions))
    ]
    last = requests[-1:] if not move.ticket.spend.runs and not move.ticket.is_live else []
    move.ticket.seen |= {said.id for said in stream if said.at < move.policy.horizon}
    return last


def _hear(move: Move, seen: Observed, said: Utterance, command: Command | None, *, is_reply: bool) -> bool:
    """Returns False if the comment must wait until the running step has stopped."""
    ticket, stance = move.ticket, move.ticket.stance
    is_request = obeying.can_start(command) or isinstance(command, Garbled)
    if said.id == BODY and (not is_request or ticket.is_taken_up or seen.issue.is_pull):
        return True
    if command is None and ticket.is_taken_up and not said.edited:
        command = shorthand(said.body)
    if not said.edited and not said.spot and not said.review and approval.says_merge(said.body, move.settings):
        obeying.acknowledge_merge(move, said)
        return True
    if command and (reaction := said.reaction()) and move.first_time(f"react:{said.id}"):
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
        move.tell(
            "That was edited before I read it, and an edit never acts. Please post it as a new comment.", said.number
        )
    else:
        return obeying.obey(move, seen, said, command)
    return True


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
