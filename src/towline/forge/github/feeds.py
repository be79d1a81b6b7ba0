"""The repository, who Towline is in it, and what moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from httpx2 import URL

from towline.core.facts import Person
from towline.forge.activity import OVERLAP, Bookmark, Entry, Reading, Watcher
from towline.forge.client import MOST_ROWS, parsed, segment, too_long
from towline.forge.github.app import AppTokens
from towline.forge.github.base import PER_PAGE, WITHOUT_CHECKS_API, GitHubBase
from towline.forge.protocol import Activity, Repository
from towline.forge.readers import Reader, dated, one
from towline.forge.replies import Forbidden
from towline.forge.rows import USER, CommentRow, InlineHintRow, IssueRow

FINE_GRAINED = "github_pat_"


@dataclass(slots=True)
class ViewerRow:
    data: dict[str, dict[str, str]]

    def fact(self) -> str:
        return self.data["viewer"]["login"]


class GitHubFeeds(GitHubBase):
    async def repository(self) -> Repository:
        page = await self._client.repository()
        found = await self._describe(page.value, page.at, f"users.noreply.{URL(self._web_url).host}")
        if page.value.private and (await self._client.token()).startswith(FINE_GRAINED):
            found = replace(found, limits=tuple(dict.fromkeys((*found.limits, WITHOUT_CHECKS_API))))
        # `permissions` describes a person's access, and says nothing of an App's.
        if isinstance(app := self._client.credential, AppTokens):
            can_push = app.permissions.get("contents") == "write" and not page.value.archived
            return replace(found, can_push=can_push, app_name=app.slug)
        return replace(found, can_push=not page.value.archived) if found.me.bot else found

    async def _who_am_i(self) -> Person:
        if isinstance(app := self._client.credential, AppTokens):
            await self._client.token()
            return await self._bot(app.slug)
        try:
            return await super()._who_am_i()
        except Forbidden as refusal:
            if not refusal.standing:
                raise
        # An installation's token, such as the one built into Actions, has no user, but it does have a viewer.
        return await self._bot(await self._graphql("query { viewer { login } }", one(ViewerRow)))

    async def _bot(self, name: str) -> Person:
        login = segment(f"{name.removesuffix('[bot]')}[bot]")
        return parsed(await self._client.call("GET", f"{self._client.connection.api_url}/users/{login}"), USER)

    async def activity(self, since: float) -> Activity:
        return await self._watcher.look(since)

    @cached_property
    def _watcher(self) -> Watcher:
        return Watcher(
            partial(self._feed, "/issues", dated(IssueRow), state="all"),
            partial(self._feed, "/issues/comments", dated(CommentRow)),
            partial(self._feed, "/pulls/comments", dated(InlineHintRow)),
        )

    async def _feed(
        self, path: str, reader: Reader[Sequence[Entry]], since: float, mark: Bookmark, **query: str
    ) -> Reading | None:
        # The URL never changes, or it would never get a 304. Newest first, any change shows on the first page.
        url = self._client.url(path, **query, sort="updated", direction="desc", per_page=PER_PAGE)
        if not (first := await self._client.changed(url, reader, mark.etag)):
            return None
        page, entries = first, list(first.value)
        while page.next and page.value and _may_hide_news(page.value[-1], since, mark):
            if len(entries) > MOST_ROWS:
                raise too_long(url)
            page = await self._client.page(page.next, reader, keep=False)
            entries += page.value
        return Reading(entries, first.at, first.etag)


def _may_hide_news(last: Entry, since: float, mark: Bookmark) -> bool:
    """Whether the page after this row can hold something that the caller has not had."""
    updated_at = last[0]
    in_overlap = mark.etag is not None and updated_at >= since - OVERLAP and hash(last) not in mark.seen
    return updated_at >= int(since) or in_overlap
