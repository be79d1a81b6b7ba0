"""What it means for a ticket when people close, merge, edit or label things."""

from dataclasses import replace
from math import inf

from towline.core import labels, merging, once, starting
from towline.core.events import Observed
from towline.core.facts import Issue
from towline.core.move import Move
from towline.core.policy import Policy
from towline.core.stances import Blocked, Finished, Stopping, Working
from towline.core.steps import Merge, Note, PostTriage
from towline.core.ticket import Ticket
from towline.text import markers


def notice_endings(move: Move, seen: Observed) -> None:
    ticket = move.ticket
    is_running = isinstance(ticket.stance, Working) and ticket.stance.began
    if not ticket.is_live or isinstance(ticket.stance, Stopping) or ticket.is_concluding:
        return
    pull = seen.pull.pull if seen.pull and ticket.publication and ticket.job == "change" else None
    is_merged = pull is not None and pull.state == "merged"
    # These steps close things themselves, and the ticket looks again when they end.
    if is_running and (isinstance(ticket.step, PostTriage) or (is_merged and isinstance(ticket.step, Merge))):
        return
    if pull and is_merged:
        if not is_running:
            merging.merged(move, pull.head)
        else:
            move.halt(Blocked("The pull request was merged"))
    elif pull and pull.state == "closed":
        reason = f"#{pull.number} was closed without merging"
        move.tell(f"{reason}. `/run` starts again.")
        move.halt(Finished("rejected", reason))
    elif not seen.issue.open:
        move.halt(Finished("dropped", f"The {'pull request' if seen.issue.is_pull else 'issue'} was closed"))


def _stop_labels(move: Move, seen: Observed, until: float = inf) -> set[str]:
    applied = seen.issue.labels + (seen.pull.pull.labels if seen.pull else ())
    return move.policy.trusted_labels(tuple(label for label in applied if label.at <= until)) & labels.STOPPING


def override_labels(move: Move, seen: Observed, at: float) -> None:
    """A command overrides the stop labels that were put on by then, and no others."""
    move.forget(*map(once.stop_label, labels.STOPPING))
    move.remember(*map(once.stop_label, _stop_labels(move, seen, at)))


def notice_labels(move: Move, seen: Observed) -> None:
    """A maintainer's stop label acts once for as long as it stays, so that `/run` can override it."""
    ticket = move.ticket
    present = _stop_labels(move, seen)
    move.forget(*map(once.stop_label, labels.STOPPING - present))
    for name in sorted(present):
        if ticket.is_live and not ticket.is_concluding and move.first_time(once.stop_label(name)):
            move.halt(Blocked(f"A maintainer put the `{name}` label on it; `/run` carries on"))


def unweighed_edit(ticket: Ticket, issue: Issue) -> str | None:
    """A name for the issue's present text, if it differs from the brief. A stranger's stays as it was adopted."""
    if not ticket.is_taken_up or ticket.brief.from_stranger or starting.is_as_briefed(ticket, issue):
        return None
    name = once.ignored_edit(markers.fingerprint(f"{issue.title}\n{starting.own_words(issue)}"))
    return None if name in ticket.once else name


def follows_edits(ticket: Ticket, seen: Observed, policy: Policy) -> bool:
    """Whether the issue's present text is the brief, or is about to become it."""
    if unweighed_edit(ticket, seen.issue):
        return not starting.changed_by_stranger_since(ticket.brief.at, seen, policy)
    return starting.own_words(seen.issue) == ticket.brief.body


def notice_edits(move: Move, seen: Observed) -> None:
    """A maintainer's new text is feedback. Anyone else's, such as a bot's, never reaches the agent."""
    ticket, issue = move.ticket, seen.issue
    if (name := unweighed_edit(ticket, issue)) is None:
        return
    if not follows_edits(ticket, seen, move.policy):
        move.remember(name)
        return
    ticket.brief = replace(ticket.brief, title=issue.title, body=starting.own_words(issue))
    if ticket.job == "change" and not issue.is_pull and all(note.id != "edit" for note in ticket.feedback):
        text = "The issue's title or text has been edited. Compare the work with how it reads now."
        ticket.feedback += (Note("edit", issue.author.login, text),)
