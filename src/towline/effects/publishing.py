"""Pushing the verified commit, and the one pull request that shows it."""

import asyncio
import time

from towline import messages
from towline.core.events import BranchMoved
from towline.core.facts import Pull
from towline.core.proof import Proof
from towline.core.records import Publication
from towline.core.verifying import lacks_demonstration
from towline.effects import wiki
from towline.effects.context import Context
from towline.effects.ensuring import ensure_comment
from towline.errors import Outage, Problem
from towline.overlapping import side_by_side
from towline.text import markers

BLOCK, TITLE = "description", "title"
HEAD_LAG_SECONDS = 20.0
MAX_BODY_BYTES = 65_000


async def publish(context: Context, proof: Proof) -> Publication | BranchMoved:
    site, ticket = context.site, context.ticket
    if ticket.work.wiki:
        return await wiki.propose(context, proof)
    pull = await _existing(context)
    if pull and pull.state != "open":
        await context.loop.look_now(site, ticket.number)
        raise Outage(f"#{pull.number} is {pull.state}", retry_after=1)
    if not await context.push(proof.commit, ticket.work.branch):
        return BranchMoved()
    if ticket.brief.is_pull:
        assert pull
        return Publication(pull.number, pull.url, proof, 0)

    numbers = (ticket.number, pull.number) if pull else (ticket.number,)
    reading, is_new = asyncio.gather(*map(site.forge.comments, numbers)), pull is None
    threads, pull = (await reading, pull) if pull else await side_by_side(reading, _open(context, proof))
    after_comment = max((comment.id for thread in threads for comment in thread), default=0)
    pull = await _caught_up(context, pull, proof.commit)
    if pull is None:
        return BranchMoved()
    if not is_new:
        await _update(context, pull, proof)
    return Publication(pull.number, pull.url, proof, after_comment)


async def _existing(context: Context) -> Pull | None:
    forge, ticket = context.site.forge, context.ticket
    if ticket.publication or ticket.brief.is_pull:
        return await forge.pull(ticket.publication.pull if ticket.publication else ticket.number)
    # With no branch there is none. One that appears meanwhile fails the opening, and is found at the next attempt.
    if f"refs/heads/{ticket.work.branch}" not in await context.mirror.refs() and await context.recall(BLOCK) is None:
        return None
    return next((pull for pull in await forge.pulls_from(ticket.work.branch) if pull.state == "open"), None)


def _values(context: Context, proof: Proof) -> dict[str, object]:
    ticket = context.ticket
    return {
        "work": ticket.work,
        "round": ticket.round,
        "number": ticket.number,
        "proof": proof,
        "undemonstrated": lacks_demonstration(ticket.kind, proof),
    }


def _description(context: Context, proof: Proof) -> str:
    signature = messages.render("signature", signature=context.site.settings.signature)
    return f"{messages.render('description', **_values(context, proof))}\n\n{signature}"


async def _about_to_write(context: Context, content: str) -> None:
    """A write whose reply is lost may or may not have happened, so the text before it stays ours too."""
    earlier = (await context.recall(BLOCK) or "").split()
    await context.record(BLOCK, " ".join([*earlier[-3:], markers.fingerprint(content)]))


async def _open(context: Context, proof: Proof) -> Pull:
    site, work = context.site, context.ticket.work
    content = _description(context, proof)
    await _about_to_write(context, content)
    await context.record(TITLE, messages.plain(work.title))
    body = markers.write_block("", BLOCK, content)
    return await site.forge.create_pull(work.branch, context.base, messages.plain(work.title), body)


async def _caught_up(context: Context, pull: Pull, commit: str) -> Pull | None:
    """A pull request's head can lag behind a push. That is worth waiting for only while the branch is at our commit."""
    site, deadline, pause = context.site, time.monotonic() + HEAD_LAG_SECONDS, 0.1
    while pull.head != commit and (pull := await site.forge.pull(pull.number)).head != commit:
        if await site.mirror.tip(pull.branch) != commit:
            return None
        if time.monotonic() > deadline:
            raise Problem(f"#{pull.number} still shows {pull.head[:7]}, though its branch is at {commit[:7]}")
        await asyncio.sleep(pause := min(pause * 2, 3))
    return pull


async def _update(context: Context, pull: Pull, proof: Proof) -> None:
    work, content = context.ticket.work, _description(context, proof)
    ours = (await context.recall(BLOCK) or "").split()
    try:
        found = markers.read_block(pull.body, BLOCK)
        body = markers.write_block(pull.body, BLOCK, content)
        is_ours = not ours if found is None else markers.fingerprint(found) in ours
    except markers.DamagedBlock:
        found, body, is_ours = None, "", False
    # A title that a person has chosen stays.
    title = messages.plain(work.title) if work.retitled and pull.title == await context.recall(TITLE) else None
    if found is not None and markers.fingerprint(found) == markers.fingerprint(content) and title in (None, pull.title):
        return
    if is_ours and len(body.encode()) <= MAX_BODY_BYTES:
        await _about_to_write(context, content)
        await context.site.forge.edit_pull(pull.number, body, title)
        if title:
            await context.record(TITLE, title)
    else:
        key = f"{context.ticket.post_key(0)}-{markers.fingerprint(content)}"
        await ensure_comment(context, pull.number, context.message("update", key, **_values(context, proof)), key)
