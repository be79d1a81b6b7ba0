"""What the front page shows. Each list is cut short, so the page is as quick with thousands of tickets as with three."""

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


def _lane(connection: Connection, name: str, phases: tuple[str, ...]) -> dict[str, Any]:
    pages = {phase: views.tickets(connection, limit=50, live=True, phase=phase) for phase in phases}
    found: list[TicketRow] = [ticket for page in pages.values() for ticket in page["tickets"]]
    cards = sorted(found, key=lambda ticket: (not ticket["needs_person"], ticket["status"] != "running"))[:CARDS]
    left = {phase: page["total"] - sum(card["phase"] == phase for card in cards) for phase, page in pages.items()}
    return {"name": name, "cards": cards, "total": len(cards) + sum(left.values()), "left": left}


def board(connection: Connection, home: Home) -> dict[str, Any]:
    lanes = [_lane(connection, name, phases) for name, phases in (LANES | OTHER_LANES).items()]
    return {
        "runtime": runtime.runtime(connection, home),
        "needy": views.tickets(connection, limit=NEEDY, live=True, needs_person=True),
        "lanes": [lane for lane in lanes if lane["total"] or lane["name"] in LANES],
        "ended": views.tickets(connection, limit=ENDED, live=False),
    }
