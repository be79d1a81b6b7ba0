"""Posting the agent's review of a commit, once, and filing what it deferred."""

from towline import messages
from towline.core.events import Assigned, Done, Observed
from towline.core.records import Origin
from towline.core.reports import Finding
from towline.core.reviewing import approves, is_deferred
from towline.core.steps import PostReview
from towline.effects.context import Context
from towline.effects.ensuring import ensure, ensure_comment, ensure_issue, is_marked
from towline.forge.protocol import InlineNote


async def post_review(context: Context, step: PostReview) -> Done:
    site, ticket, report = context.site, context.ticket, step.report
    pull = ticket.publication.pull if ticket.publication else ticket.number
    key = f"{ticket.post_key(0)}-review-{step.commit}"
    follow_up = await _file_deferred(context, pull, step) if approves(report) and ticket.publication else None
    inline = await _on_the_diff(context, step)

    def body(findings: list[Finding]) -> str:
        values = {"commit": step.commit, "approved": approves(report), "text": report.text, "follow_up": follow_up}
        return context.message("review", key, findings=findings, **values)

    whole = body(list(report.findings))

    async def find() -> int | None:
        """A forge that turns down the inline notes may keep the review's body, which must then hold them."""
        review = next((review for review in await site.forge.reviews(pull) if is_marked(context, review, key)), None)
        if review and inline:
            notes = await site.forge.inline_comments(pull)
            if not any(note.spot and note.spot.review == review.id for note in notes):
                await site.forge.edit_review(pull, review.id, whole)
        return review.id if review else None

    async def create() -> int:
        rest = [finding for finding in report.findings if finding not in inline]
        if (
            not await site.forge.create_review(pull, step.commit, body(rest), list(inline.values()))
            and not await find()
        ):
            await site.forge.create_review(pull, step.commit, whole, [])
        return pull

    await (ensure_comment(context, pull, whole, key) if ticket.work.wiki else ensure(context, key, find, create))
    return Done()


async def _on_the_diff(context: Context, step: PostReview) -> dict[Finding, InlineNote]:
    """One note outside the diff would make the forge turn down the whole review."""
    findings = step.report.findings
    if context.ticket.work.wiki or not any(finding.path and finding.line for finding in findings):
        return {}
    lines = await context.mirror.commentable_lines(await context.base_tip(), step.commit)
    return {
        finding: InlineNote(finding.path, finding.line, context.message("finding", finding=finding))
        for finding in findings
        if finding.path and finding.line and finding.line in lines.get(finding.path, ())
    }


async def _file_deferred(context: Context, pull: int, step: PostReview) -> int | None:
    """A pull request gets one follow-up issue, to which later reviews add comments."""
    site, ticket = context.site, context.ticket
    reviews = [*(verdict.findings for verdict in ticket.verdicts), step.report.findings]
    deferred = list(dict.fromkeys(finding for findings in reviews for finding in findings if is_deferred(finding)))
    if not deferred:
        return None
    key = f"{ticket.post_key(0)}-follow-up-{pull}"
    body = context.message("follow_up", key, pull=pull, findings=deferred)
    number = await ensure_issue(context, key, messages.plain(f"Follow-up to: {ticket.work.title}"), body)
    issue = await site.forge.issue(number)
    filed = {finding for verdict in ticket.verdicts for finding in verdict.findings}
    was_filed = any(verdict.approved and any(map(is_deferred, verdict.findings)) for verdict in ticket.verdicts)
    if was_filed and (new := [finding for finding in deferred if finding not in filed]):
        key = f"{key}-{step.commit}"
        await ensure_comment(context, number, context.message("follow_up", key, pull=pull, findings=new), key)
    origin = Origin(trusted=not ticket.brief.from_stranger)
    await context.loop.apply(site, number, Assigned(Observed(issue), origin, start=False))
    return number
