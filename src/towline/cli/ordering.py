"""The commands that recover tickets and switch jobs."""

import time
from datetime import datetime
from typing import Annotated

from cyclopts import Parameter

from towline.cli.calling import call
from towline.cli.options import Key, Repo, Switch
from towline.cli.showing import standing
from towline.cli.terminal import Styled, line
from towline.errors import BadSetup
from towline.home import Home
from towline.operations.keys import resolve
from towline.operations.reading import peek, reading
from towline.operations.shapes import SwitchVerb

JobName = Annotated[str, Parameter(help="A name from `towline jobs`.")]


def _order(name: str, given: str, *, restart_session: bool = False) -> None:
    key = peek(Home.find(), resolve, given)
    ticket = call(lambda client: client.order(key, name, restart_session=restart_session))
    line(Styled(key, "cyan"), ticket["phase"], standing(ticket), ticket["reason"])


def retry(key: Key, /, *, restart_session: Switch = False) -> None:
    """Repeat the phase at which a ticket stalled.

    Parameters
    ----------
    restart_session
        Give the agent a new session. The files stay as they are.
    """
    _order("retry", key, restart_session=restart_session)


def restartworkflow(key: Key, /) -> None:
    """Continue a stalled agent session, once. It clears no open question, failing check or pause."""
    _order("restartworkflow", key)


def cancelround(key: Key, /) -> None:
    """Stop the round. The next feedback starts from the published commit, in a fresh workspace."""
    _order("cancelround", key)


def close(key: Key, /) -> None:
    """Stop tracking a ticket. Its history and work stay, and nothing is closed on the forge."""
    _order("close", key)


def resumetracking(key: Key, /) -> None:
    """Track a closed ticket again. What was said meanwhile is skipped."""
    _order("resumetracking", key)


def moment(date: str) -> float:
    try:
        found = datetime.fromisoformat(date.strip().upper()).timestamp()
    except (ValueError, OverflowError):
        raise BadSetup(f"--since takes a date, as in 2026-03-01 or 2026-03-01T09:30Z, not {date[:80]!r}.") from None
    if found > time.time():
        raise BadSetup(f"--since {date.strip()} lies in the future. Give an earlier date.")
    return max(found, 0)


def scan(*, since: str | None = None, repo: Repo = None) -> None:
    """Read the forge now, even while paused.

    Parameters
    ----------
    since
        Also take up requests from before Towline's first start, back to this date, such as 2026-03-01.
    """
    horizon = None if since is None else moment(since)
    line(f"Scanned {', '.join(call(lambda client: client.scan(repo, horizon))['repositories'])}.")


def _switch(verb: SwitchVerb, job: str, repo: str | None, outcome: str) -> None:
    from towline.operations import scheduling

    home = Home.find()
    with reading(home, write=True) as connection:
        jobs = scheduling.switch(connection, home, verb, job, repo)
    line(outcome.format(f"{jobs[0]['name']} in {', '.join(each['repo'] for each in jobs)}"))


def pause(job: JobName = "scan", /, *, repo: Repo = None) -> None:
    """Pause a job, across restarts too. With the scan paused no new request is taken, and accepted work goes on."""
    _switch("pause", job, repo, "Paused {}. Accepted work goes on.")


def resume(job: JobName = "scan", /, *, repo: Repo = None) -> None:
    """Undo a pause."""
    _switch("resume", job, repo, "Resumed {}.")


def trigger(job: JobName, /, *, repo: Repo = None) -> None:
    """Run a job now, even while it is paused."""
    _switch("trigger", job, repo, "Triggered {}. `towline jobs` shows how it went.")
