"""One ticket in the foreground, on the running daemon or on one that lasts as long as the ticket needs it."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from towline.cli.logging import set_up_log
from towline.cli.options import SLOTS
from towline.cli.running import started
from towline.cli.showing import standing
from towline.cli.terminal import Styled, clock, dim, line
from towline.client import Client, NotRunning, address_of
from towline.errors import BadSetup, Refusal
from towline.forge import Forges
from towline.home import Home
from towline.operations.inventory import registered_configs
from towline.operations.keys import parse_key
from towline.operations.reading import reading
from towline.operations.runtime import is_served
from towline.operations.shapes import TicketRow
from towline.operations.wording import logged
from towline.settings.load import find_config, load

if TYPE_CHECKING:
    from towline.engine.loop import Engine

SUCCESSES = ("merged", "completed", "answered", "investigated")


def config_for(repo: str | None, given: Path | None, home: Home) -> tuple[str, Path]:
    """The repository and its settings."""
    config = given.expanduser().absolute() if given else find_config(Path.cwd())
    if repo is None or given:
        named = load(config).repo
        if repo not in (None, named):
            raise BadSetup(f"{config} is for {named}, not {repo}. Give that repository's file with --config.")
        return named, config
    registered = registered_configs(home).get(repo)
    try:
        if load(config).repo == repo:
            return repo, config
    except BadSetup:
        if registered is None and config.exists():
            raise
    if registered is None or not registered.exists():
        raise BadSetup(f"There are no settings for {repo}. Run this in its checkout, or give a file with --config.")
    return repo, registered


async def solve(issue: str, given: Path | None) -> None:
    home, (repo, number) = Home.find(), parse_key(issue)
    if address_of(home) and not given:
        # Outside a checkout, a daemon that serves one repository knows which is meant.
        with suppress(BadSetup):
            repo = repo or config_for(None, None, home)[0]
        return _conclude(await _follow(home, f"{repo or ''}#{number}", None))
    repo, config = config_for(repo, given, home)
    async with _own_engine(home, config) as engine:
        ticket = await _follow(home, f"{repo}#{number}", engine)
    return _conclude(ticket)


async def solve_new(text: str, given: Path | None) -> None:
    """The issue is opened last, so that a mistake in the set-up leaves none behind."""
    home, (title, _, body) = Home.find(), text.strip().partition("\n")
    if not title:
        raise BadSetup("With --new, give the issue's text. Its first line is the title.")
    repo, config = config_for(None, given, home)
    async with _own_engine(home, config) as engine:
        with reading(home) as connection:
            if not (connection and is_served(connection, home, repo)):
                raise Refusal(f"The daemon on {home.path} does not serve {repo}. Stop it, or restart it with --all.")
        async with Forges() as forges:
            issue = await forges.open(load(config)).create_issue(title.strip(), body.strip())
        line(f"Opened {issue.url}")
        ticket = await _follow(home, f"{repo}#{issue.number}", engine, patient=True)
    _conclude(ticket)


@asynccontextmanager
async def _own_engine(home: Home, config: Path) -> AsyncIterator["Engine | None"]:
    """None if a daemon is there to do the work."""
    if address_of(home):
        yield None
        return
    set_up_log(logging.WARNING)
    async with started([config], "127.0.0.1", 0, slots=SLOTS, scheduling=False) as (engine, _):
        yield engine


def _is_at_rest(ticket: TicketRow, *, patient: bool) -> bool:
    needs_person = ticket["needs_person"] and not (patient and ticket["status"] == "waiting")
    return not ticket["live"] or needs_person or ticket["status"] == "watching"


async def _follow(home: Home, issue: str, engine: "Engine | None", *, patient: bool = False) -> TicketRow:
    """A patient one waits through questions and approvals."""
    async with Client(home) as client, aclosing(client.events()) as events:
        await anext(events)
        ticket: TicketRow = await client.start(issue)
        key, said, url = ticket["key"], None, ""
        line(Styled(key, "cyan"), Styled(ticket["title"], "bold"))
        while True:
            if ticket["head"] and not url and (url := (await client.ticket(key))["pr_url"]):
                line(Styled(url, "bold"), indent=24)
            # Most steps are queued for a mere moment.
            if (now := (ticket["phase"], ticket["reason"])) != said and (ticket["status"] != "queued" or not said):
                said, when = now, dim(clock(time.time(), "%H:%M:%S"))
                line(when, Styled(f"{ticket['phase']:<12}", standing(ticket).style), ticket["reason"])
            if _is_at_rest(ticket, patient=patient):
                if engine:
                    await engine.drain(key)
                return ticket
            if (news := await anext(events, None)) is None:
                raise NotRunning(f"The daemon stopped. `towline run` carries {key} on.")
            name, data = news
            if name == "ticket" and data["key"] == key and data["updated_at"] >= ticket["updated_at"]:
                ticket = data
            elif name == "activity" and data["key"] == key:
                for text in (logged(each)[1] for each in data["lines"]):
                    if text.strip() and not text.startswith("== "):
                        line(dim(f"│ {text}"), indent=24)


def _conclude(ticket: TicketRow) -> None:
    if ticket["status"] != "waiting" and ticket["ending"] not in SUCCESSES:
        raise Refusal(f"{ticket['key']} is {ticket['status']}: {ticket['reason']}")
