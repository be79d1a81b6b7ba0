"""The one transaction: lock the ticket, decide, save, and queue the effects."""

import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from towline.core import budget
from towline.core.decide import decide
from towline.core.events import Began, Delay, Ended, Event, Interrupted, Order, Outcome, WorkspaceLost
from towline.core.move import Decision
from towline.core.policy import Policy
from towline.core.steps import AgentStep, Publish, Review, SlotStep, role_of
from towline.core.ticket import Ticket
from towline.store import hosts, ledger, outbox, repositories, tickets
from towline.store.outbox import Pending


@dataclass(frozen=True)
class Committed:
    before: Ticket
    decision: Decision
    is_news: bool


def commit(connection: Connection, repo: str, number: int, event: Event, policy: Policy) -> Committed:
    now = time.time()
    return _decide(connection, tickets.lock(connection, repo, number, now), event, policy, now)


def begin(connection: Connection, pending: Pending, delay: Delay | None, policy: Policy) -> Committed:
    """The day's spending is read and added to in one transaction, so that runs side by side cannot overshoot it."""
    now = time.time()
    ticket = tickets.lock(connection, pending.repo, pending.number, now)
    event = Began(pending.serial, delay=delay)
    if isinstance(pending.effect, AgentStep):
        event = replace(event, today=ledger.today(connection, ticket, now))
    committed = _decide(connection, ticket, event, policy, now)
    if isinstance(pending.effect, AgentStep) and committed.decision.ticket.is_doing(pending.serial):
        ledger.open_run(connection, pending.id, ticket, role_of(pending.effect), now)
    return committed


def end(connection: Connection, pending: Pending, dispatch: str, outcome: Outcome, policy: Policy) -> Committed | None:
    """None for an outcome that has been applied before."""
    now = time.time()
    ticket = tickets.lock(connection, pending.repo, pending.number, now)
    if not outbox.remove(connection, pending.id, dispatch):
        return None
    usd = 0.0
    if isinstance(pending.effect, AgentStep):
        usd = ledger.cost(connection, pending.id)
        if isinstance(outcome, Delay):
            ledger.discount(connection, pending.id)
    return _decide(connection, ticket, Ended(pending.serial, outcome, usd), policy, now)


def adopt(connection: Connection, repo: str, number: int, policy: Policy) -> Committed | None:
    """Frees a ticket from its dead host, dropping the steps that needed the workspace there but not their cost."""
    now = time.time()
    ticket = tickets.lock(connection, repo, number, now)
    if not hosts.set_free(connection, ticket.key):
        return None
    dropped = [each for each in outbox.of_ticket(connection, ticket.key) if isinstance(each[2], SlotStep | Publish)]
    adopted = _decide(connection, ticket, WorkspaceLost(), policy, now)
    for effect_id, serial, _ in dropped:
        outbox.drop(connection, effect_id)
        if usd := ledger.cost(connection, effect_id):
            paid = _decide(connection, adopted.decision.ticket, Ended(serial, Interrupted(), usd), policy, now)
            adopted = Committed(ticket, paid.decision, is_news=True)
    return adopted


def _decide(connection: Connection, ticket: Ticket, event: Event, policy: Policy, now: float) -> Committed:
    decision = decide(ticket, event, policy, now)
    after = decision.ticket
    is_news = after != ticket and tickets.save(connection, ticket, after, _name(event), now)
    outbox.add(connection, after, decision.effects, _priority(after, event), now)
    if decision.look:
        repositories.want_looks(connection, after.repo, [after.number], now)
    return Committed(ticket, decision, is_news)


def _name(event: Event) -> str:
    if isinstance(event, Order):
        return event.name
    return type(event.outcome if isinstance(event, Ended) else event).__name__


def _priority(ticket: Ticket, event: Event) -> int:
    """Work under way goes before new work, and strangers cannot fill the slots ahead of maintainers."""
    if budget.is_strangers_run(ticket):
        return outbox.UNASKED
    if ticket.origin.master is not None and isinstance(ticket.step, Review):
        return outbox.CHILDS_REVIEW
    return outbox.CONTINUING if isinstance(event, Ended) or ticket.work.pinned else outbox.NEW
