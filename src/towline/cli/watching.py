"""`status`, `show` and `logs`, which work with the daemon stopped."""

import time
from typing import Annotated

from cyclopts import Parameter

from towline.cli import terminal
from towline.cli.options import AsJson, Key, Repo, Switch
from towline.home import Home

FOLLOW_SECONDS = 0.2


def status(*, all: Switch = False, repo: Repo = None, as_json: AsJson = False) -> None:
    """List the tickets, with those that need a person first.

    Parameters
    ----------
    all
        Every ticket that is over, and not only the latest. JSON always has them all.
    """
    from towline.cli.showing import LATEST_OVER, show_status
    from towline.operations.glance import glance, problems

    home, now = Home.find(), time.time()
    tickets, total, heard = glance(home, now, None if all or repo or as_json else LATEST_OVER)
    if repo:
        from towline.operations.keys import known_repo
        from towline.operations.views import reading

        with reading(home) as connection:
            name = known_repo(connection, repo)
        tickets = [ticket for ticket in tickets if ticket["repo"] == name]
        total = len(tickets)
    wrong, hosts = problems(heard, now), [beat.name for beat in heard if beat.state == "running"]
    if as_json:
        terminal.as_json({"tickets": tickets, "running": bool(hosts), "healthy": not wrong, "problems": wrong})
    else:
        show_status(tickets, total, hosts, wrong, everything=all)


def show(key: Key, /, *, as_json: AsJson = False) -> None:
    """Show one ticket: what it waits for, its gate, checks, review and history."""
    from towline.cli.showing import show_ticket
    from towline.operations.detail import one_ticket
    from towline.operations.views import reading

    with reading(Home.find()) as connection:
        ticket = one_ticket(connection, key)
    (terminal.as_json if as_json else show_ticket)(ticket)


def logs(key: Key, /, *, follow: Annotated[Switch, Parameter(name=["--follow", "-f"])] = False) -> None:
    """Print what a ticket's agents and checks did.

    Parameters
    ----------
    follow
        Go on printing, until the ticket is over or Ctrl-C.
    """
    from contextlib import suppress

    from towline.operations import activity, views
    from towline.operations.keys import resolve
    from towline.store.database import Database

    home, start = Home.find(), 0
    with views.reading(home) as connection:
        key = resolve(connection, key)
    database = Database(home.database_url)
    with suppress(KeyboardInterrupt):
        while True:
            with database.transaction() as connection:
                row = views.row(connection, key)
            while (found := activity.read(home, key, start))["end"] != start:
                print(*(f"{line}\n" for line in found["lines"]), sep="", end="", flush=True)
                start = found["end"]
            if not (follow and row and row["live"]):
                break
            time.sleep(FOLLOW_SECONDS)
    if not start:
        terminal.note(f"This host has no log of {key}: nothing ran for it here, or the log was cleaned up.")
