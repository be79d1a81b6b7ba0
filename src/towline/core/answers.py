"""Going on with a person's answer."""

from dataclasses import replace

from towline.core import once, planning
from towline.core.commands import Allow
from towline.core.move import Move
from towline.core.records import Exchange
from towline.core.speech import is_phrase, named_base
from towline.core.stances import Asking
from towline.core.steps import AgentStep, Code, Note, Plan, Publish

YES = ("yes", "ok", "okay", "go", "go ahead", "proceed", "approve", "approved", "lgtm", "do it", "yes, go ahead")


def answer(move: Move, asking: Asking, note: Note) -> None:
    ticket, step = move.ticket, move.ticket.step
    assert isinstance(step, AgentStep)
    if asking.about == "plan" and is_phrase(note.text, YES):
        return planning.proceed(move)
    if base := named_base(note.text):
        planning.choose_base(move, base)
    notes: tuple[Note, ...] = (note,)
    # Feedback that only a reviewer had read would lead to no change.
    if isinstance(step, Plan | Code):
        notes, ticket.feedback = (*ticket.feedback, note), ()
    if isinstance(step, Plan):
        step = replace(step, notes=step.notes + notes)
    elif isinstance(step, Code):
        planning.owe_replies(move, notes)
    said = "\n\n".join(f"{each.login}{_place(each)}: {each.text}" for each in notes)
    ticket.dialogue += (Exchange(asking.text, said),)
    return move.start(replace(step, news=f"The reply to your last message:\n\n{said}", corrected=False))


def _place(note: Note) -> str:
    return f" (at {note.spot.path}:{note.spot.line or 'an outdated line'})" if note.spot else ""


def go_ahead(move: Move, asking: Asking, login: str) -> bool:
    """`/run` stands for an answer, but never for a permission."""
    if isinstance(move.ticket.step, Plan):
        planning.proceed(move)
    elif asking.about == "question":
        answer(move, asking, Note("", login, "Go ahead, using your best judgement."))
    else:
        return False
    return True


def decide_on(move: Move, command: Allow, login: str) -> bool:
    ticket, asking, step = move.ticket, move.ticket.stance, move.ticket.step
    if not isinstance(asking, Asking) or not asking.code or asking.code != command.id.lower():
        return False
    if isinstance(step, Publish):
        if command.granted:
            move.remember(once.push_allowed(step.proof.commit))
            move.start(step)
        else:
            planning.keep_for_another_try(move)
            move.block(f"{login} denied pushing {asking.code}, which changes CI definitions")
    elif asking.access and isinstance(step, AgentStep):
        ticket.decided += ((asking.access, command.granted),)
        word = "allowed. Try it again and carry on" if command.granted else "denied. Carry on without it"
        move.start(replace(step, news=f"Your request ({asking.text}) was {word}."))
    elif command.granted:
        planning.proceed(move)
    else:
        planning.drop(move, f"{login} denied the plan")
    return True
