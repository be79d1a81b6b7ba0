"""Pull requests, their reviews, and merging them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal
from urllib.parse import quote

from towline.core.facts import Comment, Pull, Review, ReviewState
from towline.errors import Outage
from towline.forge.client import parsed, segment
from towline.forge.github.base import CHECKS_API, GRAPH_ERRORS, GitHubBase
from towline.forge.guard import may_write
from towline.forge.protocol import InlineNote
from towline.forge.readers import Plain, dated, many, one
from towline.forge.replies import complaint, failure, quotable
from towline.forge.rest import exists_already, in_order
from towline.forge.rows import InlineCommentRow, Present, PullRow, UserRow, person

Mergeability = Literal["unknown", "clean", "conflict", "behind", "blocked"]

MERGEABILITY: dict[str, Mergeability] = {
    "clean": "clean",
    "has_hooks": "clean",
    "unstable": "clean",
    "dirty": "conflict",
    "behind": "behind",
    "blocked": "blocked",
    "draft": "blocked",
}
REVIEW_STATES: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "DISMISSED": "dismissed",
    "PENDING": "pending",
}
QUEUE_WAITS = (0.2, 1, 2, 4)
SUBMITTING_SECONDS = 2
IN_QUEUE = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { id isInMergeQueue } }
}"""
DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


@dataclass(frozen=True, slots=True)
class PullDetails:
    pull: Pull
    unstable: bool
    """Some check has not passed."""
    stacked: bool


@dataclass(slots=True, kw_only=True)
class GitHubPullRow(PullRow):
    mergeable: bool | None = None
    mergeable_state: str = "unknown"
    stack: Present | None = None

    def fact(self) -> PullDetails:
        state = {None: "unknown", False: "dirty", True: self.mergeable_state}[self.mergeable]
        pull = replace(self.pull(), mergeability=MERGEABILITY.get(state, "unknown"))
        return PullDetails(pull, unstable=state == "unstable", stacked=self.stack is not None)


@dataclass(slots=True)
class ReviewRow:
    id: int
    state: str
    user: UserRow | None = None
    commit_id: str | None = None
    body: str | None = None
    submitted_at: datetime | None = None

    def fact(self) -> Review:
        state = REVIEW_STATES.get(self.state, "commented")
        submitted_at = self.submitted_at.timestamp() if self.submitted_at else 0
        return Review(self.id, person(self.user), state, self.commit_id, self.body or "", submitted_at)


@dataclass(slots=True)
class Progress:
    message: str = ""
    uuid: str = ""


@dataclass(slots=True)
class QueuedRow(Plain):
    status: str
    details: Progress


@dataclass(slots=True)
class RefRow:
    object: dict[str, str]

    def fact(self) -> str | None:
        return self.object.get("sha")


@dataclass(slots=True)
class QueueRow:
    data: dict[str, dict[str, dict[str, str | bool]]]

    def fact(self) -> str | None:
        """The pull request's node, if it is in the queue."""
        pull = self.data["repository"]["pullRequest"]
        return str(pull["id"]) if pull["isInMergeQueue"] else None


QUEUED_NODE = one(QueueRow)
PULL, PULLS = one(GitHubPullRow), many(GitHubPullRow)
REVIEWS = many(ReviewRow)
INLINE_COMMENTS = dated(InlineCommentRow)
QUEUED = one(QueuedRow)
REF = one(RefRow)


class GitHubPulls(GitHubBase):
    async def pull(self, number: int) -> Pull:
        found = await self._client.get(f"/pulls/{number}", PULL)
        if found.unstable and self._lacks.get(CHECKS_API) is not None:
            # The check that has not passed may be one that this token cannot see.
            return replace(found.pull, mergeability="blocked")
        return found.pull

    async def _open_pulls(self) -> list[Pull]:
        return [found.pull for found in await self._list("/pulls", PULLS, state="open")]

    async def pulls_from(self, branch: str) -> list[Pull]:
        name = self._client.name
        rows = await self._list("/pulls", PULLS, head=f"{name.partition('/')[0]}:{branch}", state="all")
        if name != self._client.name:
            # It was renamed meanwhile, and the owner in the filter may be the old one.
            return await self.pulls_from(branch)
        pulls = [row.pull for row in rows if row.pull.branch == branch and not row.pull.from_fork]
        return sorted(pulls, key=lambda pull: -pull.number)

    async def reviews(self, number: int) -> list[Review]:
        return in_order(await self._list(f"/pulls/{number}/reviews", REVIEWS))

    async def inline_comments(self, number: int) -> list[Comment]:
        rows = await self._list(f"/pulls/{number}/comments", INLINE_COMMENTS)
        reviews = await self.reviews(number) if any(comment.edited for _, comment in rows) else []
        submitted: dict[int | None, float] = {review.id: review.submitted_at for review in reviews}
        comments = []
        for updated_at, comment in rows:
            # Submitting a review updates the comments that were drafted in it, and that is no edit.
            submitted_at = submitted.get(comment.spot.review if comment.spot else None, 0)
            drafted = comment.created_at < submitted_at and updated_at <= submitted_at + SUBMITTING_SECONDS
            comments.append(replace(comment, edited=False) if drafted else comment)
        return comments

    async def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        request = {"head": branch, "base": base, "title": title, "body": body}
        reply = await self._client.write("POST", "/pulls", request, expect=(422,))
        if reply.is_success:
            return parsed(reply, PULL).pull
        if "already exists" in complaint(reply):
            raise exists_already(branch)
        raise failure(reply)

    async def create_review(self, number: int, commit: str, body: str, notes: Sequence[InlineNote]) -> bool:
        inline = [{"path": note.path, "line": note.line, "side": "RIGHT", "body": note.body} for note in notes]
        return await self._send_review(number, commit, body, inline)

    async def edit_review(self, number: int, review_id: int, body: str) -> None:
        await self._client.write("PUT", f"/pulls/{number}/reviews/{review_id}", {"body": body})

    async def reply_inline(self, number: int, thread: int, body: str) -> None:
        await self._client.write("POST", f"/pulls/{number}/comments/{thread}/replies", {"body": body})

    async def merge(
        self, number: int, commit: str, method: str, title: str, *, message: str = "", queue: bool = False
    ) -> str | None:
        if queue:
            return await self._enqueue(number, commit)
        request = {"sha": commit, "merge_method": method, "commit_title": title, "commit_message": message}
        reply = await self._send_merge("PUT", f"/pulls/{number}/merge", request, (405, 409, 422))
        if reply.is_success:
            return None
        why = complaint(reply) or f"GitHub answered {reply.status_code}"
        if "base branch was modified" in why.lower():
            raise Outage("the base branch moved during the merge", retry_after=1)
        return why

    async def _enqueue(self, number: int, commit: str) -> str | None:
        if (await self._client.get(f"/pulls/{number}", PULL)).stacked:
            return "It is part of a stack, and merging it would merge the pull requests below it too"
        path = f"/pulls/{number}/merge-async"
        request = {"sha": commit, "merge_action": "merge_queue"}
        reply = await self._send_merge("PUT", path, request, (400, 404, 409, 422))
        if reply.status_code == 404:
            return "This server has no API for its merge queue, so a person has to add the pull request to it"
        if reply.status_code in (400, 422):
            return complaint(reply) or f"GitHub answered {reply.status_code}"
        # GitHub checks the rules only after it has accepted the request.
        result = parsed(reply, QUEUED)
        for wait in QUEUE_WAITS:
            if result.status == "pending":
                await self._client.connection.clock.sleep(wait)
                result = await self._client.get(f"{path}/{segment(result.details.uuid)}", QUEUED)
        return quotable(result.details.message) or "The merge queue declined" if result.status == "failed" else None

    async def dequeue(self, number: int) -> None:
        owner, _, name = self._client.name.partition("/")
        if node := await self._graphql(IN_QUEUE, QUEUED_NODE, owner=owner, name=name, number=number):
            await may_write()
            await self._graphql(DEQUEUE, GRAPH_ERRORS, id=node)

    async def delete_branch(self, branch: str, commit: str) -> None:
        ref = f"heads/{quote(branch)}"
        # The turn to write comes first, so that no wait falls between the look and the deletion.
        await self._client.wait_to_write()
        reply = await self._client.call("GET", self._client.url(f"/git/ref/{ref}"), expect=(404,))
        if reply.is_success and parsed(reply, REF) == commit:
            await self._client.call("DELETE", self._client.url(f"/git/refs/{ref}"), expect=(404, 422))
