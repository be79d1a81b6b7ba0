"""`tui`, `web` and `attach`: the commands that open another interface."""

import asyncio
import logging
import os
import sys
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from towline.cli.options import Key
from towline.cli.terminal import line, note
from towline.errors import BadSetup, Problem
from towline.home import Home

if TYPE_CHECKING:
    from towline.core.ticket import Ticket


def _need_terminal(name: str, instead: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadSetup(f"`{name}` needs a terminal. In a script, use `towline {instead}`.")


def tui() -> None:
    """Open the terminal UI."""
    _need_terminal("tui", "status --json")
    from towline.tui import run

    run(Home.find())


def web(*, open: Annotated[bool, Parameter(show_default=False)] = True) -> None:
    """Open the dashboard, signed in.

    Parameters
    ----------
    open
        With --no-open, only print the link. It works once, within five minutes.
    """
    import webbrowser

    from towline.cli.calling import call

    line(link := call(lambda client: client.sign_in_link()))
    if not (open and webbrowser.open(link)):
        note("Open this link in a browser. It works once, within five minutes.")


def attach(key: Key, /) -> None:
    """Open a ticket's session in OpenCode's own terminal UI, running or stopped."""
    from towline.cli.logging import set_up_log
    from towline.operations.detail import stored
    from towline.operations.reading import peek

    home = Home.find()
    ticket = peek(home, stored, key)
    _need_terminal("attach", "logs KEY -f")
    set_up_log(logging.ERROR)
    asyncio.run(_visit(home, ticket))


async def _visit(home: Home, ticket: "Ticket") -> None:
    from towline.operations.attaching import visiting

    async with visiting(home, ticket) as visit:
        # Not in the workspace, where the client would load whatever plug-ins the agent or the repository left.
        client = await asyncio.create_subprocess_exec(*visit.door.argv, env=os.environ | visit.door.env, cwd=home.path)
        code = await client.wait()
    if visit.will_rejoin:
        line(f"If you brought the session to its end, the daemon takes {ticket.key} on to the checks.")
    elif not visit.door.running:
        line(f"{ticket.key} had not stalled in its coding, so any edits stay in its workspace until its next round.")
    if code:
        raise Problem(f"OpenCode's terminal UI exited with {code}.")
