"""Reviews and their inline comments. Gitea has no threads: comments on one line are shown together."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from towline.core.facts import Comment, Review, ReviewState, Spot
from towline.forge.gitea.base import EventRow, GiteaBase
from towline.forge.protocol import Gone, InlineNote
from towline.forge.readers import Plain, many, raw
from towline.forge.rest import in_order
from towline.forge.rows import CommentRow, UserRow, person

STATES: dict[str, ReviewState] = {"APPROVED": "approved", "REQUEST_CHANGES": "changes_requested", "PENDING": "pending"}


@dataclass(slots=True)
class ReviewRow(Plain):
    id: int
    state: str
    submitted_at: datetime
    user: UserRow | None = None
    body: str = ""
    commit_id: str = ""
    dismissed: bool = False
    comments_count: int = 0

    def review(self, post: EventRow | None) -> Review:
        """The post in the timeline has the text as edited, and the time of submitting rather than of beginning."""
        state = "dismissed" if self.dismissed else STATES.get(self.state, "commented")
        body, at = (post.body, post.created_at) if post else (self.body, self.submitted_at)
        submitted_at = 0 if state == "pending" else at.timestamp()
        return Review(self.id, person(self.user), state, self.commit_id or None, body, submitted_at)


@dataclass(slots=True, kw_only=True)
class NoteRow(CommentRow):
    path: str
    pull_request_review_id: int
    position: int = 0
    original_position: int = 0
    """The line on the old side, for a comment there."""
    diff_hunk: str = ""

    def spot(self) -> Spot:
        return Spot(self.path, self.position or None, self.id, self.pull_request_review_id, self.diff_hunk)


REVIEWS = many(ReviewRow)
NOTES = raw(NoteRow)


class GiteaReviews(GiteaBase):
    async def _reviews(self, number: int) -> list[ReviewRow]:
        # A request for a review is listed as one.
        return [row for row in await self._list(f"/pulls/{number}/reviews", REVIEWS) if row.state != "REQUEST_REVIEW"]

    async def _posts(self, number: int, reviews: Sequence[ReviewRow]) -> dict[int, EventRow]:
        events = await self._timeline(number, sum(row.comments_count for row in reviews))
        return {event.review_id: event for event in events if event.type == "review"}

    async def reviews(self, number: int) -> list[Review]:
        found = await self._reviews(number)
        posts = await self._posts(number, found) if found else {}
        return in_order(row.review(posts.get(row.id)) for row in found)

    async def _notes(self, number: int) -> list[NoteRow]:
        paths = [
            f"/pulls/{number}/reviews/{row.id}/comments" for row in await self._reviews(number) if row.comments_count
        ]
        listed = await asyncio.gather(*(self._client.get(path, NOTES) for path in paths))
        return sorted((note for notes in listed for note in notes), key=lambda note: note.id)

    async def inline_comments(self, number: int) -> list[Comment]:
        threads: dict[tuple[str, int, int], int] = {}
        comments = []
        for note in await self._notes(number):
            thread = threads.setdefault((note.path, note.position, note.original_position), note.id)
            comments.append(replace(note.fact(), spot=replace(note.spot(), thread=thread)))
        return comments

    async def create_review(self, number: int, commit: str, body: str, notes: Sequence[InlineNote]) -> bool:
        # Gitea ignores GitHub's `line`, and takes lines outside the diff too.
        inline = [{"path": note.path, "new_position": note.line, "body": note.body} for note in notes]
        return await self._send_review(number, commit, body, inline)

    async def edit_review(self, number: int, review_id: int, body: str) -> None:
        if not (post := (await self._posts(number, await self._reviews(number))).get(review_id)):
            raise Gone(f"review {review_id} of pull request {number} was deleted")
        await self.edit_comment(post.id, body)

    async def reply_inline(self, number: int, thread: int, body: str) -> None:
        first = next((note for note in await self._notes(number) if note.id == thread), None)
        if not first:
            raise Gone(f"inline comment {thread} of pull request {number} was deleted")
        reply = {
            "path": first.path,
            "new_position": first.position,
            "old_position": first.original_position,
            "body": body,
        }
        await self._client.write("POST", f"/pulls/{number}/reviews", {"event": "COMMENT", "comments": [reply]})

    async def react(self, number: int, comment_id: int | None, inline: bool = False) -> None:
        # Inline comments are comments like any other here.
        await super().react(number, comment_id)
