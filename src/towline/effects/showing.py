"""Makes the status comment and the `agent/*` label show the ticket as it is now."""

import asyncio
from collections.abc import Iterable

from towline.core.labels import mirror_of
from towline.core.stances import Finished
from towline.core.ticket import Ticket
from towline.effects.context import Context
from towline.effects.ensuring import ensure_comment
from towline.effects.observing import OWN_LABEL
from towline.forge.protocol import Gone
from towline.store import posts
from towline.text.markers import fingerprint

SHOWN = "status-text"


def status_key(ticket: Ticket) -> str:
    return f"{ticket.number}-{ticket.born:x}-status"


async def show(context: Context) -> None:
    ticket = context.ticket
    if isinstance(ticket.stance, Finished) and ticket.stance.ending == "gone":
        return
    recorded = await context.site.database.read(posts.of_ticket, ticket.key)
    await _show_status(context, recorded)
    await _show_label(context, recorded)


async def _show_status(context: Context, recorded: dict[str, str]) -> None:
    ticket, key = context.ticket, status_key(context.ticket)
    # Triage, a plan and a review each answer with one post of their own, and need no second.
    has_begun = ticket.round > 0 or ticket.job in ("batch", "investigate")
    if key not in recorded and not has_begun:
        return
    turns = ticket.turn_limit(context.site.settings.work.max_turns)
    body = context.message("status", key, ticket=ticket, max_turns=turns)
    if recorded.get(key) and recorded.get(SHOWN) == fingerprint(body):
        return
    comment = await ensure_comment(context, ticket.number, body, key)
    if key in recorded:
        try:
            await context.site.forge.edit_comment(comment, body)
        except Gone:
            await context.forget(key)
            await ensure_comment(context, ticket.number, body, key)
    await context.record(SHOWN, fingerprint(body))


async def _show_label(context: Context, recorded: dict[str, str]) -> None:
    wanted = mirror_of(context.ticket)
    ours = [name.removeprefix(OWN_LABEL) for name in recorded if name.startswith(f"{OWN_LABEL}agent/")]
    if wanted and recorded.get(OWN_LABEL + wanted) != "on":
        # A person's own label stays theirs, but for the two that only say how far the work is.
        is_ours = wanted in ours or wanted in ("agent/in-progress", "agent/done")
        if is_ours or all(x.name != wanted for x in (await context.site.forge.issue(context.ticket.number)).labels):
            await put_labels(context, [wanted])
    await asyncio.gather(*(take_off_label(context, name) for name in ours if name != wanted))


async def put_labels(context: Context, names: Iterable[str]) -> None:
    """Recorded first, so that on a shared account the label is never taken for a maintainer's."""
    if names := list(names):
        for name in names:
            await context.record(OWN_LABEL + name, "")
        await context.site.forge.add_labels(context.ticket.number, names)
        for name in names:
            await context.record(OWN_LABEL + name, "on")


async def take_off_label(context: Context, name: str) -> None:
    await context.site.forge.remove_label(context.ticket.number, name)
    await context.forget(OWN_LABEL + name)
