"""`list` and `jobs`, which work with the daemon stopped."""

import time
from pathlib import Path

from towline.cli import terminal
from towline.cli.options import AsJson
from towline.cli.terminal import Cell, Styled, dim, line, money, span, state, table
from towline.home import Home
from towline.operations import runtime
from towline.operations.reading import reading
from towline.operations.shapes import Job, Repository
from towline.operations.wording import when


def repositories(*, discover: Path | None = None, as_json: AsJson = False) -> None:
    """List the registered repositories. It works from anywhere, and starts nothing.

    Parameters
    ----------
    discover
        First register each checkout under this folder that has a towline.toml.
    """
    home = Home.find()
    if discover:
        from towline.operations import inventory

        found = inventory.discover(home, discover)
        for text in (*(f"Registered {name}." for name in found.registered), *found.notes):
            terminal.note(text)
    with reading(home) as connection:
        listed = runtime.repositories(connection, home) if connection else []
    if as_json:
        terminal.as_json({"repositories": listed})
    elif not listed:
        line("No repository is registered. Run `towline init` in a checkout, or `towline list --discover DIR`.")
    else:
        head = ("REPOSITORY", "STATE", "LIVE", "NEED YOU", "TODAY", "LAST SCAN", "SETTINGS")
        table(head, map(_repository_row, listed), right=[2, 3, 4])
        if troubled := [each for each in listed if each["state"] not in ("running", "not_running")]:
            print()
            for each in troubled:
                line(Styled(f"{each['name']}:", state(each["state"]).style), each["reason"])


def _repository_row(each: Repository) -> list[Cell]:
    spend = each["spend"]
    today = money(spend["usd"]) + ("" if spend["day_usd"] is None else f" of {money(spend['day_usd'])}")
    counts = (f"{each['live']:,}", f"{each['needs_person']:,}")
    name = Styled(each["name"], "cyan")
    return [name, state(each["state"]), *counts, today, when(each["scanned_at"]), dim(each["config"])]


def jobs(*, as_json: AsJson = False) -> None:
    """List the scheduled jobs."""
    home = Home.find()
    with reading(home) as connection:
        listed = runtime.jobs(connection, home) if connection else []
    if as_json:
        terminal.as_json({"jobs": listed})
    elif not listed:
        line("No jobs yet. They appear once `towline run` has served a repository.")
    else:
        table(("JOB", "REPOSITORY", "STATE", "SCHEDULE", "LAST", "NEXT", "RESULT"), map(_job_row, listed))


def _job_row(job: Job) -> list[Cell]:
    wait = job["next_at"] and job["next_at"] - time.time()
    coming = "-" if not wait else f"in {span(wait)}" if wait > 0 else "due"
    result = Styled(job["error"], "red") if job["error"] else dim(job["result"] or "")
    name = Styled(job["name"], "cyan")
    return [name, job["repo"], state(job["state"]), job["schedule"], when(job["last_at"]), coming, result]
