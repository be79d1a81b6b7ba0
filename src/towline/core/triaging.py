"""The triage phase, and work that starts with no command."""

from towline.core import assigning, labels, once, starting
from towline.core.events import Observed
from towline.core.facts import Issue
from towline.core.move import Move
from towline.core.policy import Policy
from towline.core.records import Triaged
from towline.core.reports import TriageReport
from towline.core.stances import Finished, Idle, Waiting
from towline.core.steps import Rest
from towline.core.ticket import Ticket
from towline.text import markers

PASSES = 3
HOLDING_LABELS = labels.STOPPING | {"no-auto", "agent/duplicate", "agent/done", "agent/failed", labels.MASTER}


def posted(move: Move, report: TriageReport) -> None:
    ticket = move.ticket
    ticket.triage = Triaged(ticket.triage.passes + 1 if ticket.triage else 1, report)
    match report.decision:
        case "duplicate":
            move.come_to(Finished("duplicate", f"Closed as a duplicate of #{report.duplicate_of}"))
        case "refuse":
            move.come_to(Finished("refused", "Triage declined the issue"))
        case "needs_info" if ticket.triage.passes < PASSES:
            move.wait("triage", f"Waiting for {ticket.brief.author.login} to answer the triage's questions")
        case "needs_info":
            move.wait(
                "triage", f"Still unclear after {PASSES} passes; waiting for a maintainer's `/run`", on_person=True
            )
        case "ready":
            move.wait("triage", "Triaged")
    move.wants_look = True


def _awaits_reply(ticket: Ticket) -> bool:
    triage = ticket.triage
    may_ask_again = triage is not None and triage.report.decision == "needs_info" and triage.passes < PASSES
    return _is_resting(ticket) and may_ask_again and once.ADOPTED not in ticket.once


def _is_resting(ticket: Ticket) -> bool:
    return ticket.step == Rest("triage") and isinstance(ticket.stance, Waiting)


def _holding_label(issue: Issue) -> str | None:
    return next((label.name for label in issue.labels if label.name in HOLDING_LABELS), None)


def is_fresh(issue: Issue, policy: Policy) -> bool:
    """A new issue that triage takes up by itself."""
    if not policy.settings.triage.auto or issue.created_at < policy.horizon or issue.is_pull:
        return False
    return issue.open and not issue.author.bot and markers.key_of(issue.body) is None and not _holding_label(issue)


def _was_labelled(issue: Issue, policy: Policy) -> bool:
    recent = tuple(label for label in issue.labels if label.at >= policy.horizon)
    is_actionable = bool(labels.kinds_in(policy.trusted_labels(recent)) & labels.ACTIONABLE)
    return policy.settings.triage.start and is_actionable and issue.open and not issue.is_pull


def consider(move: Move, seen: Observed, *, replied: bool) -> None:
    ticket, issue = move.ticket, seen.issue
    if isinstance(ticket.stance, Idle) and ticket.origin.master is None:
        if _calls_for_triage(ticket, issue, move.policy):
            starting.start_triage(move, seen, None)
    elif _awaits_reply(ticket):
        if (replied or not starting.is_as_briefed(ticket, issue)) and not _holding_label(issue):
            starting.start_triage(move, seen, None)
    elif _is_clear(ticket):
        _start_if_allowed(move, seen)


def _calls_for_triage(ticket: Ticket, issue: Issue, policy: Policy) -> bool:
    if not policy.settings.sandbox.enabled and starting.is_from_stranger(ticket, issue, policy):
        return False
    return is_fresh(issue, policy) or (_was_labelled(issue, policy) and not _holding_label(issue))


def _start_if_allowed(move: Move, seen: Observed) -> None:
    ticket = move.ticket
    if starting.changed_by_stranger_since(0, seen, move.policy):
        move.remember(once.EDITED_BY_STRANGER)
    needs_adopting = ticket.brief.from_stranger and ticket.brief.requester is None
    if ticket.origin.master is not None and not needs_adopting:
        assigning.wait_for_turn(move)
    elif obstacle := _obstacle(ticket, seen.issue, move.policy):
        move.wait("triage", f"Triaged; waiting for a maintainer's `/run`, as {obstacle}", on_person=True)
    else:
        starting.start_change(move, seen, None)


def _is_clear(ticket: Ticket) -> bool:
    is_ready = ticket.triage is not None and ticket.triage.report.decision == "ready"
    return _is_resting(ticket) and is_ready and once.RIVALS not in ticket.once


def is_about_to_start(ticket: Ticket, issue: Issue, policy: Policy) -> bool:
    """Only who has edited the issue is left to check."""
    return _is_clear(ticket) and _obstacle(ticket, issue, policy) is None


def _obstacle(ticket: Ticket, issue: Issue, policy: Policy) -> str | None:
    kinds = labels.kinds_in(policy.trusted_labels(issue.labels)) or {ticket.kind}
    if not policy.settings.triage.start:
        return "`triage.start` is off"
    if starting.is_from_stranger(ticket, issue, policy) or ticket.brief.from_stranger:
        return "the issue's author is not trusted"
    if once.EDITED_BY_STRANGER in ticket.once:
        return "someone who is not trusted has edited it"
    if ticket.origin.master is not None:
        return f"it belongs to the batch #{ticket.origin.master}"
    if label := _holding_label(issue):
        return f"it has the `{label}` label"
    if not kinds <= labels.ACTIONABLE:
        return "its kind does not call for a change"
    return None
