"""All that the store knows of one ticket."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, get_args

from sqlalchemy import Connection, select

from towline.core.decide import decide
from towline.core.events import Order, OrderName
from towline.core.policy import Policy
from towline.core.proof import CheckRun, Proof
from towline.core.stances import Asking, Closed
from towline.core.steps import Publish
from towline.core.ticket import Ticket
from towline.operations import views
from towline.operations.keys import resolve
from towline.operations.shapes import Action, GateItem, TicketDetail, Trial
from towline.settings.model import Settings
from towline.store import tickets
from towline.store.tables import history, run

ORDERS: tuple[OrderName, ...] = get_args(OrderName)
TRIALS = ("new_tests_on_old_code", "old_tests_on_new_code", "old_tests_on_old_code")


def stored(connection: Connection | None, given: str) -> Ticket:
    key = resolve(connection, given)
    ticket = tickets.get(connection, key) if connection else None
    assert ticket
    return ticket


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
    return [asdict(record) for record in records]


def one_ticket(connection: Connection | None, given: str) -> TicketDetail:
    ticket = stored(connection, given)
    assert connection
    row, proof = views.row(connection, ticket.key), latest_proof(ticket)
    assert row
    entries = select(history.c.at, history.c.event, history.c.phase, history.c.status, history.c.reason)
    runs = select(run.c.at, run.c.role, run.c.model, run.c.usd, run.c.tokens)
    past: list[Any] = [
        [dict(each) for each in connection.execute(query).mappings()]
        for query in (
            runs.where(run.c.key == ticket.key).order_by(run.c.at),
            entries.where(history.c.key == ticket.key).order_by(history.c.id),
        )
    ]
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
        "runs": past[0],
        "actions": actions(ticket),
        "history": past[1],
    }
