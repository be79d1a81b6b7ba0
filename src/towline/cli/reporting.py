"""`report`, which works with the daemon stopped."""

import math
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, validators

from towline.cli import terminal
from towline.cli.options import AsJson, Repo
from towline.cli.terminal import Cell, Styled, dim, heading, line, money, span, table
from towline.home import Home
from towline.operations import report as reporting
from towline.operations.keys import known_repo
from towline.operations.reading import reading
from towline.operations.shapes import Outcomes, Report

BARS = " ▁▂▃▄▅▆▇█"
CHART_DAYS = 60


def report(
    *,
    days: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=reporting.MAX_DAYS))] = 30,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Show outcomes and cost by repository, kind and model.

    Parameters
    ----------
    days
        How far back to go, in UTC days, today included.
    """
    with reading(Home.find()) as connection:
        found = reporting.report(connection, days, known_repo(connection, repo))
    (terminal.as_json if as_json else _show_report)(found)


def _show_report(found: Report) -> None:
    total, days = found["total"], found["per_day"]
    spent = money(sum(day["usd"] for day in days))
    summary = f"{total['merged']:,} of {terminal.count(total['tickets'], 'change')} merged, {spent} spent in all"
    line(Styled(f"Last {terminal.count(found['days'], 'day')}:", "bold"), summary)
    if not total["tickets"]:
        return
    head = ("", "CHANGES", "MERGED", "REJECTED", "OPEN", "TURNS", "TO MERGE", "COST", "PER MERGE")
    rows: list[list[Cell]] = []
    for title, group in (
        ("Repository", found["by_repository"]),
        ("Kind", found["by_kind"]),
        ("Model", found["by_model"]),
    ):
        rows += [[Styled(title, "bold"), *[""] * (len(head) - 1)], *map(_outcome_row, group)]
    print()
    table(head, rows, right=range(1, len(head)))
    days = days[-CHART_DAYS:]
    heading(f"By day, from {days[0]['date']}")
    merged, usd = [day["merged"] for day in days], [day["usd"] for day in days]
    line("merged", Styled(f"|{_bars(merged)}|", "green"), dim(f"at most {max(merged):,}"), indent=2)
    line(" spent", Styled(f"|{_bars(usd)}|", "yellow"), dim(f"at most {money(max(usd))}"), indent=2)
    if phases := found["phases"]:
        heading("Mean time in phase, of merged changes")
        longest = max(each["mean_seconds"] for each in phases) or 1
        times = ((each["phase"], each["mean_seconds"]) for each in phases)
        table(
            (), ((name, span(mean), dim("█" * round(30 * mean / longest))) for name, mean in times), right=[1], indent=2
        )


def _outcome_row(each: Outcomes) -> list[Cell]:
    counts = (f"{number:,}" for number in (each["tickets"], each["merged"], each["rejected"], each["open"]))
    turns = "-" if each["mean_turns"] is None else f"{each['mean_turns']:.1f}"
    costs = (money(each["cost_usd"]), money(each["cost_per_merge_usd"]))
    return [f"  {each['name']}", *counts, turns, span(each["median_seconds_to_merge"]), *costs]


def _bars(values: Sequence[float]) -> str:
    top = max(values) or 1
    return "".join(BARS[math.ceil(value / top * (len(BARS) - 1))] for value in values)
