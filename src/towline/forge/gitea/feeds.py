"""What moved in the repository."""

from functools import cached_property, partial

from towline.forge.activity import OVERLAP, Bookmark, Entry, Reading, Watcher
from towline.forge.gitea.edits import GiteaEdits
from towline.forge.protocol import Activity
from towline.forge.readers import Reader, dated
from towline.forge.rest import timestamp
from towline.forge.rows import CommentRow, IssueRow


class GiteaFeeds(GiteaEdits):
    async def activity(self, since: float) -> Activity:
        activity = await self._watcher.look(since)
        self._note_texts(activity.issues)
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
