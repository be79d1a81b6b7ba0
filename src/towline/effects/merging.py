"""The last steps: looking into red CI, merging, and the last word on the issue."""

import asyncio
from dataclasses import replace

from towline import messages
from towline.core.events import BranchMoved, Diagnosis, Done, Interrupted, NotMerged
from towline.core.steps import Conclude, Diagnose, Merge, Rerun
from towline.effects import wiki
from towline.effects.context import Context
from towline.effects.ensuring import ensure_comment
from towline.errors import Refusal
from towline.overlapping import side_by_side
from towline.text.secrets import scrub
from towline.text.shorten import excerpt

LOG_BYTES = 12_000


async def diagnose(context: Context, step: Diagnose) -> Diagnosis:
    forge = context.site.forge
    failures = await asyncio.gather(*(forge.explain(step.commit, check) for check in step.checks))
    on_base = await forge.checks(context.base)
    red = {check.name for check in on_base if check.state == "failed"}
    return Diagnosis(
        tuple(replace(f, log=excerpt(scrub(f.log), LOG_BYTES), red_on_base=f.check.name in red) for f in failures)
    )


async def rerun(context: Context, step: Rerun) -> Done:
    forge, checks = context.site.forge, [failure.check for failure in step.failures]
    still_red = {check.id for check in await forge.checks(step.commit) if check.state == "failed"}
    if any(check.id in still_red for check in checks) and not await forge.rerun(step.commit, checks):
        raise Refusal("The forge would not run the jobs again")
    return Done()


async def merge(context: Context, step: Merge) -> Done | NotMerged | BranchMoved | Interrupted:
    site, ticket = context.site, context.ticket
    assert ticket.publication
    number = ticket.publication.pull
    await site.forge.ready_to_write()
    # `core` withdraws the merge if these last facts no longer allow it.
    last_look = context.loop.look_now(site, ticket.number)
    if ticket.work.wiki:
        await last_look
        return await wiki.push(context, step.commit) if await context.is_current() else Interrupted()
    _, pull = await side_by_side(last_look, site.forge.pull(number))
    if not await context.is_current():
        return Interrupted()
    declined = None
    if pull.state == "open":
        title = f"{messages.plain(pull.title)} (#{number})"
        message = f"Signed-off-by: {site.author}" if site.settings.work.sign_off else ""
        declined = await site.forge.merge(number, step.commit, step.method, title, message=message, queue=step.queue)
        pull = await site.forge.pull(number)
    if pull.state == "merged":
        return Done()
    return NotMerged(declined or "the pull request does not read as merged", queued=step.queue and declined is None)


async def conclude(context: Context, step: Conclude) -> Done:
    forge, ticket = context.site.forge, context.ticket
    key = f"{ticket.post_key(0)}-end-{ticket.round}-{ticket.spend.runs}"
    closes = step.ending in ("merged", "completed", "investigated") and not ticket.brief.is_pull
    # Read before the comment changes the issue, which would make the read cost quota.
    closes = closes and (await forge.issue(ticket.number)).open
    await ensure_comment(context, ticket.number, context.message("conclusion", key, step=step), key)
    if closes:
        await forge.close_issue(ticket.number, "completed")
    if step.ending == "merged" and ticket.pull:
        await forge.delete_branch(ticket.work.branch, (await forge.pull(ticket.pull)).head)
    return Done()
