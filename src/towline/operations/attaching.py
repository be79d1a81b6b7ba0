"""Lets a person into a ticket's agent session, and takes the ticket up again once they have finished it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from urllib.parse import quote, unquote

import structlog
from sqlalchemy import Connection, func, select

from towline.agents.ledger import Ledger
from towline.agents.protocol import Door, Request
from towline.agents.result import read_report
from towline.core.budget import day_of
from towline.core.events import FinishedByHand
from towline.core.reports import WorkReport
from towline.core.steps import AgentStep, Code, Prepare, Publish, Verify
from towline.core.ticket import Ticket
from towline.effects.context import Context, Loop
from towline.effects.running import Meter, request_for
from towline.effects.site import Site
from towline.engine.loop import Engine
from towline.engine.opening import Opener
from towline.engine.patience import explain
from towline.errors import Refusal
from towline.forge import Forges
from towline.home import Home
from towline.settings.load import load
from towline.store import ledger, repositories, tickets
from towline.store.database import Database
from towline.store.tables import run

CHECK_SECONDS, AFTER_FAILURE_SECONDS = 1.0, 30.0
log = structlog.get_logger()


@dataclass(frozen=True)
class Visit:
    door: Door
    will_rejoin: bool
    """If the person brings the session to a successful end, its work goes on to the checks."""


def _visits(home: Home) -> Path:
    """A file for each stalled ticket that was visited, so that a daemon finds out whenever it next runs."""
    return home.path / "visits"


def _stalled_in_coding(ticket: Ticket) -> bool:
    return ticket.status in ("blocked", "failed") and isinstance(ticket.step, Prepare | Code | Verify | Publish)


def _step(ticket: Ticket) -> AgentStep:
    """The agent that is at work, else the one that wrote the code."""
    step = ticket.step
    if isinstance(step, Code) or (isinstance(step, AgentStep) and ticket.status == "running"):
        return step
    if not ticket.work.session:
        raise Refusal(f"No agent has written code for {ticket.key}, so it has no session to attach to.")
    return Code(step.cause if isinstance(step, Prepare) else ticket.work.cause, session=ticket.work.session)


def _request(site: Site, ticket: Ticket) -> tuple[Context, Request]:
    # No effect has a negative serial, so a day's work by hand gets a row of its own in the ledger.
    context, step = Context(site, ticket, -day_of(time.time()), cast(Loop, None)), _step(ticket)
    if isinstance(step, Code) and not context.workspace.exists:
        raise Refusal(f"{ticket.key} has no workspace on this host. Attach on the host that has it, if there is one.")
    return context, request_for(
        context, step, context.workspace.tree if isinstance(step, Code) else None, Meter(context)
    )


@asynccontextmanager
async def visiting(home: Home, ticket: Ticket) -> AsyncIterator[Visit]:
    """It needs no daemon, and outlasts one that stops meanwhile."""
    _step(ticket)
    database = Database(home.database_url)
    config = Path((await database.read(repositories.get, ticket.repo)).config)
    async with Forges() as forges:
        site = await Opener(home, database, forges).open(config, load(config))
        context, request = _request(site, ticket)
        async with site.agents.attach(request, site.sandbox) as door:
            if not door.running:
                await database.write(ledger.open_run, context.effect_id, ticket, "by hand", time.time())
                await database.write(ledger.discount, context.effect_id)
            if will_rejoin := not door.running and _stalled_in_coding(ticket):
                _visits(home).mkdir(exist_ok=True)
                (_visits(home) / quote(ticket.key, safe="")).touch()
            yield Visit(door, will_rejoin)


def _uncounted(connection: Connection, ticket: Ticket) -> float:
    """No step of a stalled ticket is running, so what the ledger has beyond the ticket's own sum was spent by hand."""
    spent = connection.scalar(select(func.sum(run.c.usd)).where(run.c.key == ticket.key))
    return max(0.0, float(spent or 0) - ticket.spend.usd)


async def _is_settled(engine: Engine, site: Site, key: str) -> bool:
    """False while the person is still there."""
    ticket = await engine.database.read(tickets.get, key)
    if ticket is None or not _stalled_in_coding(ticket):
        return True
    _, request = _request(site, ticket)
    if (final := await site.agents.finished_by_hand(request, site.sandbox)) is None:
        return not Ledger.read(request.state).visited
    if isinstance(report := read_report(request.role, final.text), WorkReport):
        usd = await engine.database.read(_uncounted, ticket)
        await engine.apply(site, ticket.number, FinishedByHand(request.session, report, usd))
    return True


async def rejoin_visited(engine: Engine) -> None:
    """Runs for as long as the engine does."""
    while True:
        wait = CHECK_SECONDS
        for marker in _visits(engine.home).glob("*"):
            key = unquote(marker.name)
            try:
                if (site := engine.sites.get(key.partition("#")[0])) and await _is_settled(engine, site, key):
                    marker.unlink()
            except Exception as error:
                log.warning("cannot tell how the session ended", ticket=key, cause=explain(error))
                wait = AFTER_FAILURE_SECONDS
        await asyncio.sleep(wait)
