"""One update of a ticket's status comment and label, from what is stored now."""

from contextlib import suppress
from typing import TYPE_CHECKING

from towline.effects.context import Context
from towline.effects.showing import show
from towline.effects.site import Site
from towline.forge.protocol import Gone
from towline.store import tickets

if TYPE_CHECKING:
    from towline.engine.loop import Engine


async def show_latest(engine: "Engine", site: Site, number: int) -> None:
    async with engine.lease.holding(f"show {site.key(number)}"):
        ticket, changes = await site.database.read(tickets.to_show, site.key(number))
        if ticket:
            with suppress(Gone):
                await show(Context(site, ticket, 0, engine))
            await site.database.write(tickets.mark_shown, ticket.key, changes)
