"""`status`, `show` and `logs`, which work with the daemon stopped."""

import time
from typing import Annotated

from cyclopts import Parameter

from towline.home import Home

AsJson = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")]


def _print_json(value: object) -> None:
    import json

    print(json.dumps(value))


def status(*, as_json: AsJson = False) -> None:
    """List the tickets, with those that need a person first."""
    from towline.operations import views
    from towline.text.shorten import one_line

    with views.reading(Home.find()) as connection:
        tickets = views.tickets(connection, limit=10**6)["tickets"] if connection else []
    if as_json:
        return _print_json({"tickets": tickets})
    for ticket in tickets:
        print(f"{ticket['key']:<28} {ticket['phase']:<13} {ticket['status']:<10} {one_line(ticket['reason'], 200)}")
    return None


def show(key: str, /, *, as_json: AsJson = False) -> None:
    """Show one ticket and its history."""
    from towline.operations import detail, views
    from towline.text.shorten import one_line

    with views.reading(Home.find()) as connection:
        ticket = detail.one_ticket(connection, key)
    if as_json:
        return _print_json(ticket)
    print(ticket["key"], one_line(ticket["title"], 200))
    for entry in ticket["history"]:
        at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry["at"]))
        print(f"{at}  {entry['phase']:<13} {entry['status']:<10} {one_line(entry['reason'], 300)}")
    return None


def logs(key: str, /) -> None:
    """Print what a ticket's agents and checks did."""
    from towline.operations import detail, views

    home = Home.find()
    with views.reading(home) as connection:
        path = home.log(detail.one_ticket(connection, key)["key"])
    print(path.read_text(encoding="utf-8") if path.exists() else "", end="")
