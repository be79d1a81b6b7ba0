"""One run of an agent, from its briefing to a report that has been checked against the facts."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from towline.agents.prompting import prompts
from towline.agents.protocol import BudgetSpent, Charge, FinalText, Questions, Request
from towline.agents.result import read_report
from towline.core import budget
from towline.core.events import MissingBase, Outcome, Refused
from towline.core.reports import Malformed, PlanReport, TriageReport, WorkReport
from towline.core.speech import names
from towline.core.steps import AgentStep, Code, Prepare, role_of
from towline.core.utterances import OURSELVES
from towline.effects.briefing import Briefing, brief, checkout, notes_of
from towline.effects.context import Context
from towline.effects.preparing import prepare
from towline.forge.protocol import Gone
from towline.store import ledger


class Meter:
    """Writes each model call to the ledger, and says when a budget is reached."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.spent: str | None = None

    async def charge(self, charge: Charge) -> bool:
        self.spent = await self._context.site.database.write(self._charge, charge)
        return self.spent is None

    def _charge(self, connection: Connection, charge: Charge) -> str | None:
        context, now = self._context, time.time()
        ledger.charge(connection, context.effect_id, charge.model, charge.usd, charge.tokens)
        running, today = ledger.cost(connection, context.effect_id), ledger.today(connection, context.ticket, now)
        return budget.out_of_money(context.ticket, running, today, context.site.settings, now)


def request_for(context: Context, step: AgentStep, tree: Path | None, meter: Meter) -> Request:
    """With no prompt yet, which is enough to find the session."""
    site, ticket, role = context.site, context.ticket, role_of(step)
    return Request(
        role=role,
        agent=site.settings.agent_for(role, ticket.brief.route),
        session=step.session,
        message=context.post_key,
        prompt="",
        follow_up="",
        state=site.home.ticket(ticket.key) / "sessions" / step.session,
        workspace=tree,
        readable=context.mirror.readable if tree else (),
        cache=site.cache_for(ticket) if role not in ("plan", "triage") else None,
        charge=meter.charge,
        activity=context.log,
        stranger=ticket.brief.from_stranger,
        rules=site.settings.agent.permissions,
        decided=dict(ticket.decided),
        media_model=site.settings.agent.media_model,
    )


async def run_agent(context: Context, step: AgentStep) -> Outcome:
    site, meter = context.site, Meter(context)
    if isinstance(step, Code) and not context.workspace.exists:
        await prepare(context, Prepare(step.cause))
    elif isinstance(step, Code):
        # The workspace may have been left half-way by a crash, or restored on another machine.
        await context.workspace.set_up()
    briefing = await brief(context, step)
    prompt, follow_up = await asyncio.to_thread(prompts, context.ticket, step, briefing.background, site.settings)
    async with checkout(context, step, briefing.commit) as tree:
        request = replace(
            request_for(context, step, tree, meter),
            prompt=prompt,
            follow_up=follow_up,
            repository_files=briefing.agent_files,
            media=briefing.media,
        )
        if code := briefing.background.code_folder:
            request = replace(request, readable=(*request.readable, *site.mirror.readable, code))
        try:
            answer = await site.agents.run(request, site.sandbox)
        except BudgetSpent as error:
            return Refused(meter.spent or str(error), over_budget=True)
    if isinstance(answer, Questions):
        return WorkReport("ask", questions=answer.questions)
    if not isinstance(answer, FinalText):
        return answer
    report = read_report(request.role, answer.text)
    if isinstance(report, PlanReport):
        return await _with_real_base(context, step, briefing, report)
    if isinstance(report, TriageReport) and report.decision == "duplicate" and not await _is_original(context, report):
        return Malformed("`duplicate_of` must be the number of an earlier issue that exists")
    return report


async def _with_real_base(context: Context, step: AgentStep, briefing: Briefing, report: PlanReport) -> Outcome:
    """A base counts only if a trusted person wrote its name, and it exists."""
    site, ticket = context.site, context.ticket
    named = (report.base or "").removeprefix("origin/")
    if ticket.work.pinned or report.decision in ("ignore", "refuse"):
        return replace(report, base=None)
    if named and named not in (briefing.background.base, briefing.background.default_base):
        texts = [note.text for note in (*briefing.background.discussion, *notes_of(step)) if note.login != OURSELVES]
        texts += [] if ticket.brief.from_stranger else [ticket.brief.title, ticket.brief.body]
        if not any(names(text, named) for text in texts):
            return Malformed("no maintainer wrote the branch name that you gave as `base`")
    base = named or ticket.work.base
    if report.decision == "proceed" and base and await site.mirror.tip(base) is None:
        return MissingBase(base)
    return replace(report, base=named or None)


async def _is_original(context: Context, report: TriageReport) -> bool:
    """Only an earlier issue will do, or two issues could close each other."""
    if not report.duplicate_of or not 0 < report.duplicate_of < context.ticket.number:
        return False
    try:
        return not (await context.site.forge.issue(report.duplicate_of)).is_pull
    except Gone:
        return False
