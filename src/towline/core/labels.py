"""The labels that Towline reads, and the one that mirrors a ticket."""

from collections.abc import Iterable

from towline.core import stances
from towline.core.ticket import Ticket

ACTIONABLE = frozenset({"bug", "feature", "chore", "wiki", "test"})
KINDS = ACTIONABLE | {"question", "investigation"}
STOPPING = frozenset({"agent/skip", "agent/blocked"})
MASTER = "kind/orchestrator"
FOR_ENDING = {
    "merged": "agent/done",
    "completed": "agent/done",
    "investigated": "agent/investigated",
    "duplicate": "agent/duplicate",
    "refused": "agent/skip",
}


def kinds_in(names: Iterable[str]) -> set[str | None]:
    return {kind for kind in KINDS if f"kind/{kind}" in names}


def who_applied_matters(name: str) -> bool:
    return name in STOPPING or name == "auto-merge" or name.startswith("kind/")


def mirror_of(ticket: Ticket) -> str | None:
    match ticket.stance:
        case stances.Finished(ending):
            return FOR_ENDING.get(ending)
        case stances.Failed():
            return "agent/failed"
        case stances.Blocked():
            return "agent/blocked"
        case stances.Asking():
            return "agent/needs-info"
        case stances.Waiting() if ticket.phase == "triage":
            return "agent/needs-info" if ticket.triage and ticket.triage.report.decision == "needs_info" else None
        case stances.Watching():
            return None
        case _:
            return "agent/in-progress" if ticket.is_taken_up and ticket.job != "review" else None
