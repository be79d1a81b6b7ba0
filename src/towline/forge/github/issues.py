"""Issues: their history, their relatives and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from towline.core.facts import GHOST, Comment, Edit, Issue, Person
from towline.forge.cache import Recent
from towline.forge.client import MOST_PAGES, segment, too_long
from towline.forge.github.base import GitHubBase
from towline.forge.protocol import Gone, LabelStyle
from towline.forge.readers import Plain, many, one
from towline.forge.rows import COMMENTS, ISSUE, LabelRow, UserRow, person
from towline.overlapping import side_by_side

HISTORY_SECONDS = 24 * 3600
BODY_EDITS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    %s(number: $number) {
      userContentEdits(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { editedAt editor { __typename login ... on User { databaseId } ... on Bot { databaseId } } }
      }
    }
  }
}
"""


@dataclass(slots=True)
class EventRow:
    event: str
    created_at: datetime
    actor: UserRow | None = None
    label: LabelRow | None = None

    def fact(self) -> tuple[str, str, Edit]:
        return (
            self.event,
            self.label.name.lower() if self.label else "",
            Edit(person(self.actor), self.created_at.timestamp()),
        )


@dataclass(slots=True)
class ReferenceRow:
    number: int
    repository_url: str

    def fact(self) -> str:
        return f"{'/'.join(self.repository_url.split('/')[-2:])}#{self.number}".lower()


@dataclass(slots=True)
class RevisionRow:
    editedAt: datetime
    editor: dict[str, str | int | None] | None = None

    def fact(self) -> Edit:
        editor, by = self.editor or {}, GHOST
        if isinstance(user_id := editor.get("databaseId"), int):
            login, bot = str(editor.get("login")), editor.get("__typename") == "Bot"
            # GraphQL leaves out the suffix that REST gives a bot's login.
            by = Person(user_id, f"{login.removesuffix('[bot]')}[bot]" if bot else login, bot)
        return Edit(by, self.editedAt.timestamp())


@dataclass(slots=True)
class PageInfo:
    hasNextPage: bool
    endCursor: str | None = None


@dataclass(slots=True)
class Revisions:
    pageInfo: PageInfo
    nodes: list[RevisionRow]


@dataclass(slots=True)
class RevisionsReply(Plain):
    data: dict[str, dict[str, dict[str, Revisions]]]


EVENTS = many(EventRow)
REFERENCES = many(ReferenceRow)
REVISIONS = one(RevisionsReply)


class GitHubIssues(GitHubBase):
    async def comments(self, number: int) -> list[Comment]:
        return await self._list(f"/issues/{number}/comments", COMMENTS)

    async def _events(self, number: int) -> list[tuple[str, str, Edit]]:
        return await self._list(f"/issues/{number}/events", EVENTS)

    async def labellers(self, number: int) -> dict[str, Edit]:
        applied: dict[str, Edit] = {}
        for event, label, change in await self._events(number):
            if event == "labeled":
                applied[label] = change
            elif event == "unlabeled":
                applied.pop(label, None)
        return applied

    @cached_property
    def _histories(self) -> Recent[tuple[int, list[Edit]]]:
        """GraphQL has no ETags, so an issue's body edits are kept for as long as the issue stays the same."""
        return Recent(HISTORY_SECONDS, self._client.connection.clock)

    async def edits(self, number: int) -> list[Edit]:
        of_body, events = await side_by_side(self._recall_body_edits(number), self._events(number))
        return sorted([*of_body, *(edit for event, _, edit in events if event == "renamed")], key=lambda edit: edit.at)

    async def _recall_body_edits(self, number: int) -> list[Edit]:
        page = await self._client.page(self._client.url(f"/issues/{number}"), ISSUE)
        issue, known = page.value, self._histories.get(number)
        edits = known[1] if known and known[0] == hash(issue) else await self._body_edits(issue)
        # An edit and its undoing, within the second that is still running, would leave the issue looking the same.
        if page.at > issue.updated_at:
            self._histories.put(number, (hash(issue), edits))
        return edits

    async def _body_edits(self, issue: Issue) -> list[Edit]:
        owner, name = self._client.name.split("/")
        kind = "pullRequest" if issue.is_pull else "issue"
        edits: list[Edit] = []
        after = None
        for _ in range(MOST_PAGES):
            reply = await self._graphql(
                BODY_EDITS % kind, REVISIONS, owner=owner, name=name, number=issue.number, after=after
            )
            revisions = reply.data["repository"][kind]["userContentEdits"]
            edits += (node.fact() for node in revisions.nodes)
            if not revisions.pageInfo.hasNextPage:
                # Once a body has been edited, its first text is listed as an edit too.
                if len(edits) > 1 and (first := Edit(issue.author, issue.created_at)) in edits:
                    edits.remove(first)
                return edits
            after = revisions.pageInfo.endCursor
        raise too_long(issue.url)

    async def sub_issues(self, number: int) -> list[str]:
        return await self._relatives(number, "sub_issues")

    async def blocked_by(self, number: int) -> list[str]:
        return await self._relatives(number, "dependencies/blocked_by")

    async def _relatives(self, number: int, route: str) -> list[str]:
        if self._lacks.get(route) is not None:
            return []
        try:
            return await self._list(f"/issues/{number}/{route}", REFERENCES)
        except Gone:
            # If the issue is there, it is the route that this server lacks.
            if not (await self.issue(number)).is_pull:
                self._lacks.put(route, "")
            return []

    async def close_issue(self, number: int, reason: Literal["completed", "not_planned", "duplicate"]) -> None:
        path, closed = f"/issues/{number}", {"state": "closed"}
        reply = await self._client.write("PATCH", path, closed | {"state_reason": reason}, expect=(422,))
        if not reply.is_success:
            # Older Enterprise Servers do not know every reason.
            await self._client.write("PATCH", path, closed)

    async def add_labels(self, number: int, names: Sequence[str]) -> None:
        if names:
            await self._client.write("POST", f"/issues/{number}/labels", {"labels": list(names)})

    async def remove_label(self, number: int, name: str) -> None:
        await self._client.write("DELETE", f"/issues/{number}/labels/{segment(name)}", expect=(404,))

    async def save_label(self, label: LabelStyle, *, exists: bool) -> None:
        style = {"color": label.colour.removeprefix("#"), "description": label.description}
        if exists:
            await self._client.write("PATCH", f"/labels/{segment(label.name)}", style)
        else:
            await self._client.write("POST", "/labels", {"name": label.name, **style})
