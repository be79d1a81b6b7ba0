"""What may be spent on models. The same rule admits a run and, at the gateway, stops one under way."""

from dataclasses import replace
from math import inf

from towline.core.events import DayUse
from towline.core.records import Spend
from towline.core.stances import Blocked
from towline.core.ticket import Ticket
from towline.settings.model import Settings

STRANGERS_SHARE = 0.1


def day_of(now: float) -> int:
    """Budget days are UTC days."""
    return int(now // 86400)


def is_strangers_run(ticket: Ticket) -> bool:
    return ticket.brief.from_stranger and ticket.brief.requester is None and ticket.phase == "triage"


def out_of_money(ticket: Ticket, running_usd: float, today: DayUse, settings: Settings, now: float) -> str | None:
    budget, spend = settings.budget, ticket.spend
    if spend.usd - spend.usd_at_grant + running_usd >= budget.ticket_usd:
        return f"The ticket's budget of ${budget.ticket_usd:.2f} is spent"
    if is_strangers_run(ticket) and today.strangers_usd >= budget.day_usd * STRANGERS_SHARE:
        return "Today's budget for strangers' issues is spent"
    if spend.day_waived != day_of(now) and today.usd >= budget.day_usd:
        return f"Today's budget of ${budget.day_usd:.2f} is spent"
    return None


def out_of_runs(ticket: Ticket, today: DayUse, settings: Settings, now: float) -> str | None:
    budget, spend = settings.budget, ticket.spend
    if spend.runs - spend.runs_at_grant >= budget.ticket_runs:
        return f"The ticket's budget of {budget.ticket_runs} agent runs is spent"
    if is_strangers_run(ticket):
        if today.strangers_runs + 1 > budget.day_runs * STRANGERS_SHARE:
            return "Today's budget of agent runs for strangers' issues is spent"
        if today.authors_runs >= settings.triage.per_stranger:
            return f"Today's budget of {settings.triage.per_stranger} triage runs for this author is spent"
    if spend.day_waived != day_of(now) and today.runs >= budget.day_runs:
        return f"Today's budget of {budget.day_runs} agent runs is spent"
    return None


def spent(ticket: Ticket, today: DayUse, settings: Settings, now: float) -> str | None:
    """Why no further run may begin."""
    return out_of_money(ticket, 0, today, settings, now) or out_of_runs(ticket, today, settings, now)


def granted(ticket: Ticket, settings: Settings, now: float) -> Spend:
    """A trusted person's `/run` gives one more ticket's budget, past the day's if that was what stopped it."""
    spend, no_use = ticket.spend, DayUse(usd=-inf, runs=-1)
    by_its_own = spent(ticket, no_use, settings, now)
    stopped = isinstance(ticket.stance, Blocked) and ticket.stance.over_budget
    waived = day_of(now) if stopped and not by_its_own else spend.day_waived
    return replace(spend, usd_at_grant=spend.usd, runs_at_grant=spend.runs, day_waived=waived)
