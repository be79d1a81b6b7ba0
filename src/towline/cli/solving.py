"""One ticket in the foreground."""

import asyncio
import logging
from pathlib import Path

from towline.cli.logging import set_up_log
from towline.core.events import Assigned, Order
from towline.core.stances import Finished
from towline.core.ticket import Ticket
from towline.effects.observing import observe
from towline.engine.service import serving
from towline.errors import BadSetup, Refusal
from towline.home import Home
from towline.operations.keys import parse_key
from towline.store import tickets
from towline.text.visible import printable


async def solve(issue: str, config: Path) -> None:
    repo, number = parse_key(issue)
    set_up_log(logging.WARNING)
    async with serving(Home.find(), [config], slots=4) as engine:
        (site,) = engine.sites.values()
        if repo not in (None, site.name, site.repository.name):
            raise BadSetup(f"{config} is for {site.name}, not {repo}. Give that repository's file with --config.")
        ticket = await site.database.read(tickets.get, site.key(number)) or Ticket(site.name, number, born=0)
        seen = await observe(site, ticket)
        if seen.issue.is_pull or (not seen.issue.open and not ticket.is_live):
            raise Refusal(f"{ticket.key} is not an open issue.")
        changes: asyncio.Queue[Ticket] = asyncio.Queue()
        engine.listeners.add(lambda changed: changes.put_nowait(changed) if changed.key == ticket.key else None)
        stalled = ticket.status in ("blocked", "failed")
        decision = await engine.apply(
            site, number, Order("retry") if stalled else Assigned(seen, requester=site.repository.me)
        )
        if decision.refusal:
            raise Refusal(f"{ticket.key} cannot start: {decision.refusal}.")
        ticket, said = decision.ticket, ""
        while True:
            if (line := f"{ticket.phase:<13} {printable(ticket.reason)}") != said:
                print(said := line, flush=True)
            if not ticket.is_live or ticket.needs_person or ticket.status == "watching":
                break
            ticket = await changes.get()
        await engine.drain(ticket.key)
        if ticket.publication:
            print(ticket.publication.url)
        is_merged = isinstance(ticket.stance, Finished) and ticket.stance.ending == "merged"
        if not is_merged and ticket.status != "waiting":
            raise Refusal(f"{ticket.key} is {ticket.status}: {ticket.reason}")
