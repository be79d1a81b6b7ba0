"""What an operator can ask of a running engine. Each is stored before it returns, and so survives a crash."""

import time

from towline.core.events import Assigned, Event, Order, OrderName
from towline.core.ticket import Ticket
from towline.effects.observing import observe
from towline.effects.site import Site
from towline.engine.intake import worth_a_look
from towline.engine.looking import look
from towline.engine.loop import Engine
from towline.errors import BadSetup, Refusal
from towline.forge.protocol import Gone
from towline.operations import glance
from towline.operations.detail import stored
from towline.operations.keys import parse_key
from towline.operations.shapes import TicketRow
from towline.store import repositories, tickets


def site_of(engine: Engine, repo: str) -> Site:
    """By the name that it is kept under, or the one that it has been given since."""
    for site in engine.sites.values():
        if repo.strip().lower() in (site.name, site.repository.name):
            return site
    raise Refusal(f"This daemon does not serve {repo[:100]}. Start it with that repository's --config, or with --all.")


async def _apply(engine: Engine, site: Site, number: int, event: Event, verb: str) -> TicketRow:
    decision = await engine.apply(site, number, event)
    row = None if decision.refusal else await engine.database.read(glance.row, site.key(number))
    if row is None:
        raise Refusal(f"Cannot {verb} {site.key(number)}: {(decision.refusal or 'it was not taken up').rstrip('.')}.")
    return row


async def order(engine: Engine, given: str, name: OrderName, *, restart_session: bool = False) -> TicketRow:
    """The ticket as the order left it. `Refusal` gives the reason why it does not apply."""
    ticket = await engine.database.read(stored, given)
    site, seen = site_of(engine, ticket.repo), None
    if name == "resumetracking" and ticket.status == "closed":
        try:
            seen = await observe(site, ticket)
        except Gone:
            raise Refusal(f"Cannot {name} {ticket.key}: its issue or pull request is gone from the forge.") from None
    return await _apply(engine, site, ticket.number, Order(name, restart_session, seen), name)


async def start(engine: Engine, given: str) -> TicketRow:
    """Takes up an issue on the operator's word. One that has stalled is retried, and one under way is left alone."""
    repo, number = parse_key(given)
    if repo is None and len(engine.sites) != 1:
        raise BadSetup(f"This daemon serves several repositories. Give owner/repo#{number}, or the issue's URL.")
    site = site_of(engine, repo or next(iter(engine.sites)))
    owners = await engine.database.read(tickets.tracked, site.name, [number])
    number = next((row.number for row in owners if row.pr == number and row.live), number)
    ticket = await engine.database.read(tickets.get, site.key(number)) or Ticket(site.name, number, born=0)
    if ticket.status == "closed":
        raise Refusal(f"{ticket.key} is closed. `towline resumetracking {ticket.key}` takes it up again.")
    try:
        seen = await observe(site, ticket)
    except Gone:
        raise Refusal(f"There is no issue {ticket.key}. Check the number, and that the token may read it.") from None
    if not ticket.is_taken_up and (seen.issue.is_pull or not seen.issue.open):
        raise Refusal(f"{ticket.key} is {'a pull request' if seen.issue.is_pull else 'closed'}. Give an open issue.")
    has_stalled = ticket.is_taken_up and ticket.status in ("blocked", "failed")
    event = Order("retry") if has_stalled else Assigned(seen, requester=site.repository.me)
    return await _apply(engine, site, number, event, "start")


async def scan(engine: Engine, repo: str | None = None, since: float | None = None) -> list[str]:
    """Reads the forge now, paused or not. With `since`, requests from before Towline's first start count too."""
    sites = [site_of(engine, repo)] if repo else list(engine.sites.values())
    for site in sites:
        await engine.poller.scan(site, even_if_paused=True)
        if since is not None:
            await _catch_up(engine, site, since)
    return [site.name for site in sites]


async def _catch_up(engine: Engine, site: Site, since: float) -> None:
    # The forge gives each row once, to whoever asks first, so this must deal with all that the poller would.
    cursor = (await site.database.read(repositories.get, site.name)).cursor
    horizon = min(since, site.horizon)
    numbers = await worth_a_look(site, await site.forge.activity(min(since, cursor)), horizon=horizon)
    await site.database.write(repositories.want_looks, site.name, numbers, time.time())
    try:
        for number in sorted(numbers):
            await look(engine, site, number, horizon)
    finally:
        for number in numbers:
            engine.looks.want(site, number)
