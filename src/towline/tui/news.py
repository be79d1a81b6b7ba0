"""Decides what a ticket's change means for the person at the terminal: a tab, a notification, or nothing."""

from dataclasses import dataclass

from towline.operations.shapes import TicketRow
from towline.operations.wording import Said, state

AGENT_PHASES = ("triage", "plan", "dev", "feedback", "review", "investigate")


@dataclass(frozen=True)
class News:
    opens_tab: bool = False
    closes_tab: bool = False
    notice: Said | None = None


def is_older(ticket: TicketRow, than: TicketRow | None) -> bool:
    """A poll's answer can be overtaken by an event."""
    return than is not None and (ticket["updated_at"] or 0) < (than["updated_at"] or 0)


class Newsroom:
    """The same row may come by event and by poll, in any order. Each change is news once."""

    def __init__(self) -> None:
        self.known: dict[str, TicketRow] = {}
        self._rounds: dict[str, int] = {}

    @property
    def live(self) -> list[TicketRow]:
        return sorted((ticket for ticket in self.known.values() if ticket["live"]), key=urgency)

    def hear(self, ticket: TicketRow, *, is_history: bool = False) -> News:
        key = ticket["key"]
        if is_older(ticket, before := self.known.get(key)):
            return News()
        self.known[key] = ticket
        starts = ticket["status"] == "running" and ticket["phase"] in AGENT_PHASES
        starts = starts and self._rounds.get(key) != ticket["round"]
        if starts:
            self._rounds[key] = ticket["round"]
        ends = before is not None and before["live"] and not ticket["live"]
        if ends:
            self._rounds.pop(key, None)
        notice = None
        if starts:
            notice = Said("session started", "working")
        elif ends or (ticket["needs_person"] and (before is None or _need(before) != _need(ticket))):
            notice = state(ticket)
        return News(starts, ends, None if is_history else notice)


def _need(ticket: TicketRow) -> tuple[bool, str, str]:
    return ticket["needs_person"], ticket["status"], ticket["reason"]


def urgency(ticket: TicketRow) -> tuple[bool, bool, float, str]:
    """The order in which the API lists tickets."""
    return not ticket["needs_person"], not ticket["live"], -(ticket["updated_at"] or 0), ticket["key"]
