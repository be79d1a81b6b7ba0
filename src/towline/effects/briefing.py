"""Gathers what an agent is told, and the checkout that it works in."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from towline.agents.prompting import Background
from towline.agents.protocol import Media
from towline.core.steps import AgentStep, Code, Feedback, Note, Plan, Review, Triage, role_of
from towline.core.utterances import OURSELVES, discussion
from towline.effects import wiki
from towline.effects.context import Context
from towline.effects.observing import read_talk
from towline.effects.triaging import similar_issues
from towline.errors import Refusal
from towline.text.visible import visible

PATCH_BYTES = 150_000


@dataclass(frozen=True)
class Briefing:
    background: Background
    media: tuple[Media, ...]
    agent_files: dict[str, bytes]
    commit: str | None
    """What a throw-away copy should hold. None where the agent gets the workspace, or nothing."""


async def brief(context: Context, step: AgentStep) -> Briefing:
    (heard, media, left_out), briefing = await asyncio.gather(_from_forge(context, step), _from_git(context, step))
    own = {note.id for note in notes_of(step)}
    background = replace(
        briefing.background,
        discussion=[note for note in heard if note.id not in own],
        instructions=_instructions(context, step),
        left_out=left_out,
        similar=await similar_issues(context) if isinstance(step, Triage) else {},
    )
    return replace(briefing, background=background, media=media)


def notes_of(step: AgentStep) -> tuple[Note, ...]:
    if isinstance(step, Code) and isinstance(step.cause, Feedback):
        return step.cause.notes
    return step.notes if isinstance(step, Plan) else ()


async def _from_forge(context: Context, step: AgentStep) -> tuple[list[Note], tuple[Media, ...], list[str]]:
    site, ticket = context.site, context.ticket
    seen = await read_talk(site, ticket)
    heard = list(discussion(ticket, seen, site.policy, with_reporter=isinstance(step, Triage)))
    if isinstance(step, Review):
        return heard, (), []
    texts = [ticket.brief.body, *(note.text for note in heard if note.login != OURSELVES)]
    # A hidden link is not followed. On Gitea a link can be relative, and a file can hang on a text that has none.
    if linking := {text for text in texts if "://" in text or "attachments/" in text}:
        texts = await asyncio.to_thread(lambda: [visible(text) if text in linking else text for text in texts])
    files, left_out = await site.forge.attachments(ticket.number, texts)
    return heard, tuple(Media(file.name, file.media_type, file.content) for file in files), left_out


async def _from_git(context: Context, step: AgentStep) -> Briefing:
    ticket, mirror = context.ticket, context.mirror
    background = Background(context.base, context.site.default_base)
    if isinstance(step, Plan):
        return Briefing(background, (), {}, None)
    has_workspace = isinstance(step, Code) or (isinstance(step, Review) and ticket.publication is not None)
    base = await context.base_tip(fresh=not has_workspace)
    rules, files, titles = await asyncio.gather(
        mirror.house_rules(base), mirror.agent_files(base), mirror.subjects(base)
    )
    code = await wiki.code_to_read(context) if ticket.work.wiki else None
    background = replace(background, house_rules=rules, recent_titles=titles, code_folder=code)
    if isinstance(step, Code):
        return Briefing(background, (), files, None)

    commit = base
    if ticket.brief.is_pull or (ticket.pull and not (has_workspace and context.workspace.exists)):
        ref = f"refs/pull/{ticket.pull or ticket.number}/head"
        commit = (await mirror.fetch(ref)).get(ref, base)
    if isinstance(step, Review):
        commit = step.commit
        if ticket.publication:
            since = await mirror.patch(ticket.verdicts[-1].commit, commit, PATCH_BYTES // 3) if ticket.verdicts else ""
            background = replace(background, proof=ticket.publication.proof, patch_since_review=since)
    if commit != base:
        background = replace(background, patch=await mirror.patch(base, commit, PATCH_BYTES))
    return Briefing(background, (), files, commit)


def _instructions(context: Context, step: AgentStep) -> list[str]:
    texts = []
    for path in context.site.settings.instructions_for(role_of(step), context.ticket.brief.route):
        try:
            texts.append(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise Refusal(
                f"The instructions file {path.name} cannot be read ({cause}). Mend it or towline.toml"
            ) from error
    return texts


@asynccontextmanager
async def checkout(context: Context, step: AgentStep, commit: str | None) -> AsyncIterator[Path | None]:
    if commit is not None:
        async with context.workspace.copy(commit, set_up=not isinstance(step, Triage)) as tree:
            yield tree
    else:
        yield context.workspace.tree if isinstance(step, Code) else None
