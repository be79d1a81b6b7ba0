"""What the front page shows. Each list is cut short, so that its size does not grow with the store."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection

from towline.home import Home
from towline.operations import runtime, views
from towline.operations.shapes import TicketRow

LANES = {
    "Triage and plan": ("triage", "plan"),
    "Code": ("dev", "feedback"),
    "Verify and publish": ("verify", "publish"),
    "Agent review": ("review",),
    "Human review": ("human_review",),
    "Merge": ("merge", "done"),
}
OTHER_LANES = {"Investigate": ("investigate",), "Batch": ("batch",)}
"""Most repositories never use these, so they show only when they hold something."""
NEEDY, CARDS, ENDED = 5, 4, 5


def _lane(name: str, phases: tuple[str, ...], live: list[TicketRow]) -> dict[str, Any]:
    found = [ticket for ticket in live if ticket["phase"] in phases]
    found.sort(key=lambda ticket: (not ticket["needs_person"], ticket["status"] != "running"))
    left = Counter(ticket["phase"] for ticket in found[CARDS:])
    return {"name": name, "cards": found[:CARDS], "total": len(found), "left": left}


def board(connection: Connection, home: Home) -> dict[str, Any]:
    state = runtime.runtime(connection, home)
    counts = state["counts"]
    # The list has those that need a person, then the others under way, then those that have ended.
    listed = views.tickets(connection, limit=counts["live"] + ENDED)["tickets"]
    live = [ticket for ticket in listed if ticket["live"]]
    lanes = [_lane(name, phases, live) for name, phases in (LANES | OTHER_LANES).items()]
    return {
        "runtime": state,
        "needy": {"tickets": [each for each in live if each["needs_person"]][:NEEDY], "total": counts["needs_person"]},
        "lanes": [lane for lane in lanes if lane["total"] or lane["name"] in LANES],
        "ended": {"tickets": listed[len(live) :], "total": counts["total"] - counts["live"]},
    }
