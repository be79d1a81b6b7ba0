"""`init`, `doctor` and `labels`: what an operator runs before the daemon."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from towline.cli.options import AsJson, Switch, Words

labels = App(name="labels", help="Manage the repository's labels.")


def init(
    *,
    yes: Annotated[Switch, Parameter(alias="-y")] = False,
    preset: Literal["assist", "hands-off"] | None = None,
    actions: Switch = False,
    repo: str | None = None,
    forge: Literal["github", "gitea"] | None = None,
    api_url: str | None = None,
    model: str | None = None,
    media_model: str | None = None,
    mention: str | None = None,
    author: Words = (),
    base: str | None = None,
    setup: Words = (),
    format: Words = (),
    check: Words = (),
    no_checks: Switch = False,
    trial: bool | None = None,
) -> None:
    """Write towline.toml and register this checkout. Values already in the file are kept.

    Parameters
    ----------
    yes
        Ask nothing.
    preset
        assist (the default) works when asked; hands-off also triages, starts and merges small chores by itself.
    actions
        Also write a GitHub Actions workflow, which needs no server.
    repo
        As owner/name. Default: the checkout's origin.
    forge
        The kind of forge. gitea also serves Forgejo.
    api_url
        The forge's API. Default: worked out from the origin.
    model
        As provider/model. Default: OpenCode's own.
    media_model
        Describes images for a model that cannot see them.
    mention
        The name that people call Towline by, such as @acme-bot.
    author
        Trust only this login; repeat it for several. Default: everyone with write access.
    base
        The branch to work from. Default: the repository's default branch.
    setup
        A command that installs dependencies, in quotes; repeat it for several. Default: detected.
    format
        A command that formats the code; likewise.
    check
        A command that must pass; likewise.
    no_checks
        Run no checks.
    trial
        Try the set-up and the checks on the base afterwards.
    """
    import asyncio

    from towline.cli.dialogue import Terminal, set_up
    from towline.operations.setup.choices import from_flags

    flags = {
        "repo": repo,
        "mention": mention,
        "authors": author,
        "forge.kind": forge,
        "forge.api_url": api_url,
        "agent.model": model,
        "agent.media_model": media_model,
        "work.base": base,
        "work.setup": setup,
        "work.format": format,
        "work.checks": check,
    }
    given = from_flags(flags, no_checks=no_checks)
    if not asyncio.run(
        set_up(Path.cwd(), given, Terminal(asking=not yes), preset=preset, actions=actions, trial=trial)
    ):
        sys.exit(1)


def doctor(
    *,
    config: Path | None = None,
    trial: Switch = False,
    as_json: AsJson = False,
) -> None:
    """Check all that Towline needs, and say how to mend what is wrong. It changes nothing.

    Parameters
    ----------
    config
        The repository's towline.toml. Default: this checkout's.
    trial
        Also run the set-up and the checks on the base, in the sandbox. No model is called.
    """
    import asyncio

    from towline.cli.dialogue import examine
    from towline.settings.load import find_config

    sys.exit(asyncio.run(examine(config or find_config(Path.cwd()), trial=trial, as_json=as_json)))


@labels.command
def sync(*, config: Path | None = None, dry_run: Switch = False, update: Switch = False) -> None:
    """Create the labels that Towline uses. Other labels are left alone.

    Parameters
    ----------
    config
        The repository's towline.toml. Default: this checkout's.
    dry_run
        Say what would be done, and write nothing.
    update
        Also reset the colour and description of those that exist.
    """
    import asyncio

    from towline.operations.setup import labelling
    from towline.settings.load import find_config, load

    settings = load(config or find_config(Path.cwd()))
    asyncio.run(labelling.sync(settings, print, dry_run=dry_run, update=update))
