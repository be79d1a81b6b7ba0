"""`run` and `solve`: the commands that start an engine."""

import math
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from towline.cli.options import SLOTS, Repeated, Switch, Words
from towline.errors import BadSetup, Refusal

Positive = Parameter(validator=validators.Number(gt=0))


def run(
    *,
    config: Annotated[tuple[Path, ...], Repeated] = (),
    all: Switch = False,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535), show_default=False)] = 0,
    bind: str = "127.0.0.1",
    host_name: Words = (),
    slots: Annotated[int, Positive] = SLOTS,
    poll: Annotated[float | None, Positive] = None,
    once: Switch = False,
) -> None:
    """Run the daemon in the foreground.

    Parameters
    ----------
    config
        A towline.toml; repeat it for several repositories. Default: this checkout's.
    all
        Serve every registered repository.
    port
        For the webhook, the control API and the dashboard. Default: any free one.
    bind
        The address to listen on.
    host_name
        A name, besides localhost, under which the API and the dashboard are reached.
    slots
        How many agents and checks run at once on this host.
    poll
        Seconds between polls, overriding the back-off and the polling allowance.
    once
        Do what there is to do, and exit.
    """
    if poll is not None and not math.isfinite(poll):
        raise BadSetup("--poll takes a number of seconds, such as 5.")
    if not bind.strip():
        raise BadSetup("--bind takes an address, such as 127.0.0.1.")
    from towline.cli import running

    files = running.configs(config, registered=all)
    if once:
        from towline.cli import once as single

        running.until_signalled(single.once(files, slots))
    else:
        running.until_signalled(running.daemon(files, bind.strip(), port, slots, poll, host_name))


def solve(issue: str, /, *, config: Path | None = None, new: Switch = False) -> None:
    """Take one issue as far as it can go, with live progress. A daemon that is running does the work.

    Parameters
    ----------
    issue
        Its URL, or owner/repo#12, or its number in this checkout's repository.
    config
        The repository's towline.toml. Default: this checkout's, or else the registered one.
    new
        ISSUE is the text of an issue to open, its first line the title. Waits for your approval, up to the merge.
    """
    from towline.cli import running, solving

    if not running.until_signalled((solving.solve_new if new else solving.solve)(issue, config)):
        raise Refusal("Interrupted. Nothing is lost: `towline solve` or `towline run` carries on.")
