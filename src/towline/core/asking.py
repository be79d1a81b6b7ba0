"""Asking a person. A ticket that asks holds no slot."""

from hashlib import sha256

from towline.core.effects import Say
from towline.core.move import Move
from towline.core.proof import Proof
from towline.core.reports import Access
from towline.core.stances import Asking
from towline.core.steps import Publish


def ask(move: Move, text: str, questions: tuple[str, ...]) -> None:
    post = move.send(Say(move.venue, "question", text, items=questions, to=move.responsible))
    reason = f"Waiting for a maintainer's answer on #{move.venue}"
    move.ticket.stance = Asking("question", post, move.now, "\n".join((text, *questions)).strip(), reason)


def _new_code(move: Move) -> str:
    return sha256(move.new_session().encode()).hexdigest()[:6]


def ask_about_plan(move: Move, plan: str) -> None:
    code = _new_code(move)
    post = move.send(Say(move.venue, "plan", plan, code=code, to=move.responsible))
    move.ticket.stance = Asking(
        "plan", post, move.now, plan, f"Waiting for a maintainer to approve the plan: `/allow {code}`", code
    )


def ask_for_access(move: Move, access: Access) -> None:
    code = _new_code(move)
    post = move.send(Say(move.venue, "access", access.action, items=access.resources, code=code, to=move.responsible))
    text = f"{access.action}: {', '.join(access.resources)}"
    move.ticket.stance = Asking("access", post, move.now, text, _waiting_for(code), code, access)


def ask_to_push(move: Move, proof: Proof) -> None:
    code = proof.commit[:7]
    post = move.send(
        Say(move.ticket.number, "push", proof.commit, items=proof.new_ci_paths, code=code, to=move.responsible)
    )
    move.ticket.step = Publish(proof)
    move.ticket.stance = Asking(
        "push", post, move.now, "", f"{_waiting_for(code)}: the commit changes CI definitions", code
    )


def _waiting_for(code: str) -> str:
    return f"Waiting for a maintainer's `/allow {code}` or `/deny {code}`"
