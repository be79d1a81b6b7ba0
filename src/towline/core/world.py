"""What it means for a ticket when people close, merge, edit or label things."""

from dataclasses import replace

from towline.core import labels, merging, starting
from towline.core.events import Observed
from towline.core.move import Move
from towline.core.stances import Blocked, Finished, Stopping, Working
from towline.core.steps import Conclude, Merge, Note, PostTriage


def notice_endings(move: Move, seen: Observed) -> None:
    ticket = move.ticket
    is_running = isinstance(ticket.stance, Working) and ticket.stance.began
    # These steps close things themselves, and the ticket looks again when they end.
    if not ticket.is_live or isinstance(ticket.stance, Stopping) or isinstance(ticket.step, Conclude):
        return
    if is_running and isinstance(ticket.step, Merge | PostTriage):
        return
    pull = seen.pull.pull if seen.pull and ticket.publication and ticket.job == "change" else None
    if pull and pull.state == "merged":
        if is_running:
            move.halt(Blocked("The pull request was merged"))
        else:
            merging.merged(move, pull.head)
    elif pull and pull.state == "closed":
        reason = f"#{pull.number} was closed without merging"
        move.tell(f"{reason}. `/run` starts again.")
        move.halt(Finished("rejected", reason))
    elif not seen.issue.open:
        move.halt(Finished("dropped", f"The {'pull request' if seen.issue.is_pull else 'issue'} was closed"))


def notice_labels(move: Move, seen: Observed) -> None:
    """A maintainer's stop label acts once for as long as it stays, so that `/run` can override it."""
    ticket = move.ticket
    applied = seen.issue.labels + (seen.pull.pull.labels if seen.pull else ())
    present = move.policy.trusted_labels(applied) & labels.STOPPING
    ticket.once -= {f"label:{name}" for name in labels.STOPPING - present}
    for name in sorted(present):
        if move.first_time(f"label:{name}") and ticket.is_live and not isinstance(ticket.step, Conclude):
            move.halt(Blocked(f"A maintainer put the `{name}` label on it; `/run` carries on"))


def notice_edits(move: Move, seen: Observed) -> None:
    """A stranger's text stays as it was adopted. A maintainer's new text is feedback once coding has begun."""
    ticket, issue = move.ticket, seen.issue
    title, body = issue.title, starting.own_words(issue)
    if not ticket.is_taken_up or ticket.brief.from_stranger or (title, body) == (ticket.brief.title, ticket.brief.body):
        return
    ticket.brief = replace(ticket.brief, title=title, body=body)
    if ticket.job == "change" and not issue.is_pull and all(note.id != "edit" for note in ticket.feedback):
        text = "The issue's title or text has been edited. Compare the work with how it reads now."
        ticket.feedback += (Note("edit", issue.author.login, text),)
