"""The issue's body, its comments and its reviews, as one stream of things that people said."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from towline.core.effects import React
from towline.core.events import Observed
from towline.core.facts import Person, ReviewState, Spot
from towline.core.policy import Policy
from towline.core.steps import Note
from towline.core.ticket import Ticket
from towline.text import markers

BODY = "body"
OURSELVES = "Towline (you)"
"""In place of a login, which cannot hold a space."""


@dataclass(frozen=True)
class Utterance:
    id: str
    number: int
    author: Person
    body: str
    at: float
    edited: bool = False
    comment: int | None = None
    spot: Spot | None = None
    review: ReviewState | None = None

    def note(self, *, addressed: bool = False) -> Note:
        firm = self.review == "changes_requested"
        return Note(self.id, self.author.login, self.body, self.spot, firm, addressed)

    def reaction(self) -> React | None:
        return None if self.review else React(self.number, self.comment, inline=self.spot is not None)


def utterances(seen: Observed) -> list[Utterance]:
    """Oldest first. Nothing in a review counts until it is submitted."""
    issue = seen.issue
    reviews = [review for review in (seen.pull.reviews if seen.pull else ()) if review.state != "pending"]
    submitted = {review.id for review in reviews}
    said = [
        Utterance(f"{'i' if c.spot else 'c'}{c.id}", c.number, c.author, c.body, c.created_at, c.edited, c.id, c.spot)
        for c in sorted(seen.comments, key=lambda comment: comment.id)
        if c.spot is None or c.spot.review is None or c.spot.review in submitted
    ]
    if seen.pull:
        number = seen.pull.pull.number
        said += [Utterance(f"r{r.id}", number, r.author, r.body, r.submitted_at, review=r.state) for r in reviews]
    body = Utterance(BODY, issue.number, issue.author, issue.body, issue.created_at, edited=bool(seen.edits))
    return [body, *sorted(said, key=lambda utterance: utterance.at)]


def is_reporters(said: Utterance, seen: Observed) -> bool:
    return said.author.id == seen.issue.author.id and markers.key_of(said.body) is None


def discussion(ticket: Ticket, seen: Observed, policy: Policy, *, with_reporter: bool = False) -> Iterator[Note]:
    """What the agent may read beside the issue. Only triage, which cannot write, hears an untrusted reporter."""
    queued = {note.id for note in ticket.feedback}
    ours: list[Note] = []
    for said in utterances(seen)[1:]:
        # Our own posts are there only as what a person replies to. Triage's may repeat a stranger's comments.
        if (key := policy.own_key(said.author, said.body)) and not any(part in key for part in ("-status", "-triage")):
            ours.append(replace(said.note(), login=OURSELVES, firm=False))
        is_heard = (with_reporter and is_reporters(said, seen)) or policy.listens_to(said.author, said.body)
        if is_heard and said.body.strip() and said.id in ticket.seen and said.id not in queued:
            yield from ours
            yield said.note()
            ours = []
