"""All that the store knows of one ticket."""

from collections.abc import Iterator
from typing import Any, get_args

from towline.core.decide import decide
from towline.core.events import Order, OrderName
from towline.core.policy import Policy
from towline.core.proof import CheckRun, Proof
from towline.core.stances import Asking, Closed
from towline.core.steps import Publish
from towline.core.ticket import Ticket
from towline.operations import glance
from towline.operations.keys import resolve
from towline.operations.reading import Reader, rows
from towline.operations.shapes import Action, Entry, GateItem, Run, TicketDetail, Trial
from towline.settings.model import Settings
from towline.store.codec import parse_ticket

ORDERS: tuple[OrderName, ...] = get_args(OrderName)
TRIALS = ("new_tests_on_old_code", "old_tests_on_new_code", "old_tests_on_old_code")


def stored(reader: Reader, given: str) -> Ticket:
    key = resolve(reader, given)
    ((state,),) = rows(reader, "SELECT state FROM ticket WHERE key = :key", key=key)
    return parse_ticket(key, state)


def latest_proof(ticket: Ticket) -> Proof | None:
    if isinstance(ticket.step, Publish):
        return ticket.step.proof
    return ticket.publication.proof if ticket.publication else None


def _latest_checks(ticket: Ticket) -> tuple[CheckRun, ...]:
    proof = latest_proof(ticket)
    return ticket.failed_checks or (proof.checks if proof else ())


def actions(ticket: Ticket) -> list[Action]:
    """`core` is asked what it would say, so that what is offered and what is accepted cannot differ."""

    def refusal(name: OrderName) -> str | None:
        if name == "resumetracking" and isinstance(ticket.stance, Closed):
            # Only the forge can tell whether the issue is still open.
            return None
        return decide(ticket, Order(name), Policy(Settings()), 0).refusal

    return [{"name": name, "applies": (why := refusal(name)) is None, "why_not": why} for name in ORDERS]


def checklist(ticket: Ticket) -> Iterator[GateItem]:
    """What stands between the published commit and the merge, as last weighed."""
    if (publication := ticket.publication) is None:
        return
    commit, verdict, gate = publication.commit[:7], ticket.verdict_on(publication.commit), ticket.gate
    if checks := publication.proof.checks:
        passed = all(check.result in ("passed", "flaky") for check in checks)
        text = f"The checks pass on {commit}" if passed else f"A check fails on {commit}, as it does on the base"
        yield {"state": "met" if passed else "waived" if gate and gate.approver else "unmet", "text": text}
    if verdict is None:
        yield {"state": "pending", "text": f"The agent has not yet reviewed {commit}"}
    else:
        said = "approves" if verdict.approved else "asks for changes to"
        yield {"state": "met" if verdict.approved else "unmet", "text": f"The agent's review {said} {commit}"}
    if gate is None:
        yield {"state": "pending", "text": "CI and the rules for merging have not been weighed yet"}
        return
    is_green, is_red = gate.ci_state == "green", gate.ci_state == "red"
    if gate.ci not in gate.objections:
        yield {"state": "met" if is_green else "unmet" if is_red else "pending", "text": gate.ci}
    for objection in gate.objections:
        yield {"state": "waived" if gate.approver else "unmet", "text": f"Needs a person, as {objection}"}
    if gate.approver:
        yield {"state": "met", "text": f"{gate.approver} approved {commit}"}
    elif gate.objections:
        yield {"state": "pending", "text": f"A maintainer's approval of {commit}"}
    else:
        yield {"state": "met", "text": "It may merge without a person"}


def _evidence(proof: Proof | None) -> Iterator[Trial]:
    if proof and proof.evidence:
        for name in TRIALS:
            trial = getattr(proof.evidence, name)
            yield {"name": name.replace("_", " "), "result": trial.result, "seconds": trial.seconds, "note": trial.note}


def _plain(records: tuple[Any, ...]) -> list[Any]:
    return [vars(record).copy() for record in records]


def _past(reader: Reader, ticket: Ticket, shape: type, table: str, order: str) -> list[Any]:
    columns = list(shape.__annotations__)
    found = rows(reader, f"SELECT {', '.join(columns)} FROM {table} WHERE key = :key ORDER BY {order}", key=ticket.key)
    return [dict(zip(columns, each, strict=True)) for each in found]


def one_ticket(reader: Reader, given: str) -> TicketDetail:
    ticket = stored(reader, given)
    row, proof = glance.row(reader, ticket.key), latest_proof(ticket)
    assert row
    return {
        **row,
        "pr_url": ticket.publication.url if ticket.publication else None,
        "branch": ticket.work.branch or None,
        "base": ticket.work.base,
        "session": ticket.work.session or None,
        "attempts": ticket.attempts,
        "question": ticket.stance.text if isinstance(ticket.stance, Asking) else None,
        "queued_feedback": len(ticket.feedback),
        "gate": list(checklist(ticket)),
        "checks": _plain(_latest_checks(ticket)),
        "evidence": list(_evidence(proof)),
        "changes": _plain(proof.changes if proof else ()),
        "verdicts": [
            {"commit": each.commit, "approved": each.approved, "text": each.text, "findings": _plain(each.findings)}
            for each in ticket.verdicts
        ],
        "children": _plain(ticket.children),
        "runs": _past(reader, ticket, Run, "run", "at"),
        "actions": actions(ticket),
        "history": _past(reader, ticket, Entry, "history", "id"),
    }
