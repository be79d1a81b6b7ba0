"""`run` and `solve`: the commands that start an engine."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

Positive = Parameter(validator=validators.Number(gt=0))
Configs = Annotated[tuple[Path, ...], Parameter(negative="")]
Switch = Annotated[bool, Parameter(negative="")]


def run(
    *,
    config: Configs = (),
    all: Switch = False,
    port: int = 0,
    bind: str = "127.0.0.1",
    slots: Annotated[int, Positive] = 4,
    poll: Annotated[float | None, Positive] = None,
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
    slots
        How many agents and checks run at once.
    poll
        Seconds between polls, overriding the back-off and the polling allowance.
    """
    from towline.cli import running

    running.until_signalled(running.daemon(running.configs(config, registered=all), bind, port, slots, poll))


def solve(issue: str, /, *, config: Path | None = None) -> None:
    """Take one issue as far as it can go, with live progress.

    Parameters
    ----------
    issue
        Its URL, or owner/repo#12, or its number in this checkout's repository.
    config
        The repository's towline.toml. Default: this checkout's.
    """
    from towline.cli import running, solving

    running.until_signalled(solving.solve(issue, running.configs((config,) if config else ())[0]))
