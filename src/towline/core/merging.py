"""The merge phase."""

from towline.core import attempts, once
from towline.core.events import NotMerged
from towline.core.facts import BranchRules
from towline.core.move import Move
from towline.core.steps import Conclude, Merge

QUEUE_WAIT = 600.0


def start(move: Move, commit: str, rules: BranchRules) -> None:
    """A merge that is under way, or waits to be tried again, is left as it is."""
    allowed, wanted = rules.merge_methods, move.settings.merge.method
    step = Merge(commit, wanted if wanted in allowed or not allowed else allowed[0], rules.merge_queue)
    if move.ticket.step != step:
        move.start(step)


def merged(move: Move, commit: str) -> None:
    assert move.ticket.publication
    what = "Pushed the wiki" if move.ticket.work.wiki else f"Merged #{move.ticket.publication.pull}"
    move.start(Conclude("merged", f"{what} at {commit[:7]}"))


def not_merged(move: Move, step: Merge, outcome: NotMerged) -> None:
    """The forge's refusal is rarely final, so the merge is tried again for as long as the facts allow it."""
    ticket = move.ticket
    move.wants_look = True
    if outcome.queued:
        attempts.retry_in(move, QUEUE_WAIT, "Waiting in the forge's merge queue")
        return
    ticket.attempts += 1
    reason = f"The forge did not merge {step.commit[:7]}: {outcome.reason}"
    if ticket.attempts >= attempts.ATTEMPTS and move.first_time(once.merge_declined(step.commit)):
        move.notify(f"{reason}\n\nI will keep trying.")
    attempts.retry_in(move, attempts.back_off(ticket.attempts), reason)
