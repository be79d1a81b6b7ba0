"""`status`, `show` and `logs`, which work with the daemon stopped."""

import time
from contextlib import suppress
from itertools import count
from typing import Annotated

from cyclopts import Parameter

from towline.cli import terminal
from towline.cli.options import AsJson, Key, Repo, Switch
from towline.cli.showing import LATEST_OVER, show_status, show_ticket
from towline.home import Home
from towline.operations import activity, glance
from towline.operations.keys import resolve
from towline.operations.reading import peek

TICK_SECONDS, TICKS_PER_LOOK = 0.2, 5


def status(*, all: Switch = False, repo: Repo = None, as_json: AsJson = False) -> None:
    """List the tickets, with those that need a person first.

    Parameters
    ----------
    all
        Every ticket that is over, and not only the latest. JSON always has them all.
    """
    found = peek(home := Home.find(), glance.glance, home, time.time(), repo, None if all or as_json else LATEST_OVER)
    if as_json:
        health = {"running": bool(found.hosts), "healthy": not found.problems, "problems": found.problems}
        terminal.as_json({"tickets": found.tickets, **health, "paused": found.paused})
    else:
        show_status(found)


def show(key: Key, /, *, as_json: AsJson = False) -> None:
    """Show one ticket: what it waits for, its gate, checks, review and history."""
    from towline.operations.detail import one_ticket

    (terminal.as_json if as_json else show_ticket)(peek(Home.find(), one_ticket, key))


def logs(key: Key, /, *, follow: Annotated[Switch, Parameter(name=["--follow", "-f"])] = False) -> None:
    """Print what a ticket's agents and checks did.

    Parameters
    ----------
    follow
        Go on printing, until the ticket is over or Ctrl-C.
    """
    home, start = Home.find(), 0
    key = peek(home, resolve, key)
    with suppress(KeyboardInterrupt):
        for tick in count():
            # The store is asked first, so that the last lines are not missed.
            is_over = not follow or (tick % TICKS_PER_LOOK == 0 and not _is_live(home, key))
            while (found := activity.read(home, key, start))["end"] != start:
                print(*(f"{line}\n" for line in found["lines"]), sep="", end="", flush=True)
                start = found["end"]
            if is_over:
                break
            time.sleep(TICK_SECONDS)
    if not start:
        terminal.note(f"This host has no log of {key}: nothing ran for it here, or the log was cleaned up.")


def _is_live(home: Home, key: str) -> bool:
    row = peek(home, glance.row, key)
    return row is not None and row["live"]
