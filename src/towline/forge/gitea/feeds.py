"""The repository, who may write to it, and what moved."""

from dataclasses import replace
from functools import cached_property, partial

from httpx2 import URL

from towline.core.facts import Person
from towline.forge.activity import OVERLAP, Bookmark, Entry, Reading, Watcher
from towline.forge.gitea.base import GiteaBase
from towline.forge.protocol import Activity, Repository
from towline.forge.readers import Reader, dated
from towline.forge.replies import Forbidden
from towline.forge.rest import timestamp
from towline.forge.rows import CommentRow, IssueRow

WITHOUT_PERMISSIONS = (
    "Gitea tells only a repository's administrators who has write access, so Towline trusts the people in `authors` "
    "({listed}), the repository's owner and its own account. List the maintainers there, or make the account an "
    "administrator of the repository."
)


class GiteaFeeds(GiteaBase):
    async def repository(self) -> Repository:
        page = await self._client.repository()
        found = await self._describe(page.value, page.at, f"noreply.{URL(self._web_url).host}")
        is_admin = page.value.permissions and page.value.permissions.admin
        note = WITHOUT_PERMISSIONS.format(listed=", ".join(self._authors) or "now empty")
        email = found.my_email.removeprefix(f"{found.me.id}+")
        return replace(found, my_email=email, limits=found.limits if is_admin else (note, *found.limits))

    async def _ask_permission(self, person: Person) -> bool:
        try:
            return await super()._ask_permission(person)
        except Forbidden:
            if person.login.lower() in self._authors:
                return True
            return person.id == (await self._client.repository()).value.owner.id

    async def activity(self, since: float) -> Activity:
        activity = await self._watcher.look(since)
        self._note_bodies(activity.issues)
        return activity

    @cached_property
    def _watcher(self) -> Watcher:
        # There is no feed of inline comments, but a review updates its pull request.
        return Watcher(
            partial(self._feed, "/issues", dated(IssueRow), state="all"),
            partial(self._feed, "/issues/comments", dated(CommentRow)),
        )

    async def _feed(
        self, path: str, reader: Reader[list[Entry]], since: float, mark: Bookmark, **query: str
    ) -> Reading | None:
        entries, at = await self._read_all(
            self._client.url(path), reader, {**query, "since": timestamp(since - OVERLAP)}
        )
        return Reading(entries, at)
