"""Comments, reactions and other effects that report nothing back."""

import asyncio
import os
import subprocess
from dataclasses import replace

from towline.core import paths
from towline.core.effects import Alert, AnswerThread, Assign, Say, Summon
from towline.core.events import Assigned
from towline.core.records import Origin
from towline.core.steps import Publish
from towline.core.ticket import Ticket
from towline.effects.context import Context
from towline.effects.ensuring import ensure, ensure_comment, first, is_marked
from towline.effects.observing import observe
from towline.errors import Outage, Problem
from towline.store import tickets
from towline.text.secrets import found_in, scrub
from towline.text.visible import printable

NOTICE_SECONDS = 30


async def say(context: Context, errand: Say) -> None:
    patch = await _ci_patch(context) if errand.topic == "push" else ""
    await ensure_comment(
        context, errand.number, context.message(errand.topic, say=errand, patch=patch, wiki=context.ticket.work.wiki)
    )


async def _ci_patch(context: Context) -> str:
    """Nobody can look at an unpushed commit on the forge, so the question shows what it asks about."""
    step = context.ticket.step
    if not isinstance(step, Publish):
        return ""
    files = f"\n{await context.mirror.patch(step.proof.base_commit, step.proof.commit, 2_000_000)}".split(
        "\ndiff --git "
    )
    return "\n".join(
        f"diff --git {part}" for part in files[1:] if paths.is_ci(part.partition("\n")[0].rpartition(" b/")[2])
    )


async def summon(context: Context, errand: Summon) -> None:
    can_be_asked = context.ticket.pull and errand.login != context.site.repository.me.login
    asked = (
        can_be_asked and errand.login and await context.site.forge.request_review(errand.notice.number, errand.login)
    )
    if errand.notice.items or not asked:
        await say(context, replace(errand.notice, to=None) if asked else errand.notice)


async def answer_thread(context: Context, errand: AnswerThread) -> None:
    forge = context.site.forge

    async def find() -> int | None:
        replies = [*await forge.inline_comments(errand.pull), *await forge.comments(errand.pull)]
        return first(reply.id for reply in replies if is_marked(context, reply, context.post_key))

    async def create() -> int:
        await forge.reply_inline(errand.pull, errand.thread, context.message("report", say=errand))
        return errand.thread

    await ensure(context, context.post_key, find, create)


async def alert(context: Context, errand: Alert) -> None:
    """The ticket's words reach the operator's command as variables, never as arguments that a shell might read."""
    command, ticket = context.site.settings.notice, context.ticket
    if not command:
        return
    facts = {"KEY": ticket.key, "URL": ticket.brief.url, "TITLE": ticket.brief.title, "REASON": errand.reason}
    env = {name: value for name, value in os.environ.items() if not found_in(value)}
    env |= {f"TOWLINE_{name}": scrub(printable(value)) for name, value in facts.items()}
    try:
        await asyncio.to_thread(
            subprocess.run, command, env=env, input=b"", capture_output=True, timeout=NOTICE_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise Problem(f"The notice command failed: {error}") from error


async def assign(context: Context, errand: Assign) -> None:
    site = context.site
    child = await site.database.read(tickets.get, site.key(errand.number)) or Ticket(site.name, errand.number, born=0)
    event = Assigned(await observe(site, child), Origin(master=context.ticket.number), errand.start, errand.requester)
    if refusal := (await context.loop.apply(site, errand.number, event)).refusal:
        raise Outage(f"#{errand.number} cannot start yet: {refusal}", retry_after=2)
