"""Who has approved the published commit, and who stands against it."""

from dataclasses import replace

from towline.core import once
from towline.core.commands import Merge, parse
from towline.core.events import Observed, PullFacts
from towline.core.facts import Review
from towline.core.policy import Policy
from towline.core.records import Publication
from towline.core.speech import is_phrase
from towline.core.ticket import Ticket
from towline.settings.model import Settings


def says_merge(body: str, settings: Settings) -> bool:
    if is_phrase(body, settings.merge.phrases):
        return True
    return "/merge" in settings.merge.phrases and parse(body, settings.mentions) == Merge()


def bind(ticket: Ticket, reviews: tuple[Review, ...]) -> None:
    """A forge can later show a review on a newer commit, so the commit first seen with it is what counts."""
    known = dict(ticket.approvals)
    ticket.approvals += tuple((r.id, r.commit or "") for r in reviews if r.state == "approved" and r.id not in known)


def void(ticket: Ticket, seen: Observed) -> None:
    """Nothing that has been said so far approves anything."""
    bind(ticket, seen.pull.reviews if seen.pull else ())
    ticket.approvals = tuple((review, "") for review, _ in ticket.approvals)
    if ticket.publication:
        last = max((comment.id for comment in seen.comments if comment.spot is None), default=0)
        ticket.publication = replace(ticket.publication, after_comment=max(last, ticket.publication.after_comment))


def _standing(reviews: tuple[Review, ...]) -> list[Review]:
    """The last word of each person with write access. A dismissed review withdraws itself and revives no other."""
    counted = sorted((r for r in reviews if r.state not in ("commented", "pending")), key=lambda r: r.submitted_at)
    return [r for r in {r.author.id: r for r in counted}.values() if r.author.can_write and not r.author.bot]


def objectors(facts: PullFacts) -> list[str]:
    return [review.author.login for review in _standing(facts.reviews) if review.state == "changes_requested"]


def approver(ticket: Ticket, publication: Publication, seen: Observed, facts: PullFacts, policy: Policy) -> str | None:
    """Whoever says stop wants no merge on the strength of what was said before."""
    bound, stopped_at = dict(ticket.approvals), once.last_stop(ticket.once)
    for review in _standing(facts.reviews):
        is_approval = review.state == "approved" and bound.get(review.id) == publication.commit
        if is_approval and review.submitted_at > stopped_at and policy.listens_to(review.author, review.body):
            return review.author.login
    for comment in seen.comments:
        is_later = comment.id > publication.after_comment and comment.created_at > stopped_at
        if not is_later or comment.spot or comment.edited:
            continue
        if policy.listens_to(comment.author, comment.body) and says_merge(comment.body, policy.settings):
            return comment.author.login
    return None


def missing_approvals(facts: PullFacts) -> int:
    approvals = sum(review.state == "approved" for review in _standing(facts.reviews))
    return max(0, facts.rules.required_approvals - approvals)
