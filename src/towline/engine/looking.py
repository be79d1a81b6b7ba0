"""One look at a subject: observe it, and let `core` decide."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from towline.core.events import Observed, Vanished
from towline.core.ticket import Ticket
from towline.effects.observing import observe
from towline.effects.showing import SHOWN, status_key
from towline.effects.site import Site
from towline.engine import committing
from towline.errors import Outage
from towline.forge.protocol import Gone
from towline.store import posts, repositories, tickets

if TYPE_CHECKING:
    from towline.engine.loop import Engine


async def look(engine: "Engine", site: Site, number: int, horizon: float | None = None) -> None:
    async with engine.lease.holding(f"look {site.key(number)}"):
        await _look(engine, site, number, horizon)


async def _look(engine: "Engine", site: Site, number: int, horizon: float | None) -> None:
    key = site.key(number)
    wanted_at, known, recorded = await site.database.read(_what_is_stored, key)
    ticket = known or Ticket(site.name, number, born=0)
    status_comment = recorded.get(status_key(ticket))
    event: Observed | Vanished | None = None
    try:
        event = None if ticket.status == "closed" else replace(await observe(site, ticket, recorded), horizon=horizon)
    except Gone as gone:
        event = await _vanished(site, number, gone)
    if isinstance(event, Observed) and (owner := await _owner_of_pull(site, event)):
        engine.looks.want(site, owner)
        event = None
    if isinstance(event, Observed) and status_comment and all(str(c.id) != status_comment for c in event.comments):
        await site.database.write(posts.forget, key, SHOWN)
        engine.shows.want(site, number)

    def settle(connection: Connection) -> committing.Committed | None:
        repositories.looked(connection, key, wanted_at)
        return committing.commit(connection, site.name, number, event, site.policy) if event else None

    await engine.transact(settle)


def _what_is_stored(connection: Connection, key: str) -> tuple[float | None, Ticket | None, dict[str, str]]:
    return repositories.look_wanted_at(connection, key), tickets.get(connection, key), posts.of_ticket(connection, key)


async def _vanished(site: Site, number: int, gone: Gone) -> Vanished:
    """Only the subject itself can say that it is gone. A list beside it may answer 404 for a moment."""
    try:
        await site.forge.issue(number)
    except Gone as confirmed:
        # A repository that the token can no longer see answers as a deleted issue does.
        await site.forge.repository()
        return Vanished(str(confirmed))
    raise Outage(str(gone))


async def _owner_of_pull(site: Site, seen: Observed) -> int | None:
    """People can comment on a pull request in the moment between its opening and our recording it."""
    if not (seen.issue.is_pull and seen.pull and not seen.pull.pull.from_fork):
        return None
    found = re.match(r"towline/issue-(\d{1,9})\b", seen.pull.pull.branch)
    owner = await site.database.read(tickets.get, site.key(int(found[1]))) if found else None
    return owner.number if owner and owner.is_live and owner.work.branch == seen.pull.pull.branch else None
