"""Turns a repository's feeds into what changed since the last look."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from towline.core.facts import Comment, Issue
from towline.forge.protocol import Activity

OVERLAP = 60
"""A row can show up in a feed some time after the moment that it is stamped with."""

Entry = tuple[float, Issue | Comment]
"""A row, after the time at which it was last updated."""


@dataclass(frozen=True)
class Bookmark:
    etag: str | None = None
    seen: frozenset[int] = frozenset()
    """Hashes of the rows in the last reading."""


@dataclass(frozen=True)
class Reading:
    entries: Sequence[Entry]
    at: float
    etag: str | None = None


Feed = Callable[[float, Bookmark], Awaitable[Reading | None]]
"""Reads rows updated since `OVERLAP` before the given time. None if the bookmark's ETag still holds."""


class Watcher:
    def __init__(self, *feeds: Feed) -> None:
        self._feeds = feeds
        self._bookmarks = [Bookmark()] * len(feeds)
        self._since = 0.0

    async def look(self, since: float) -> Activity:
        # Bookmarks say nothing of the time before the last look.
        marks = list(self._bookmarks) if since >= self._since else [Bookmark()] * len(self._feeds)
        readings = await asyncio.gather(*(feed(since, mark) for feed, mark in zip(self._feeds, marks, strict=True)))
        news: list[Entry] = []
        moved = False
        for index, reading in enumerate(readings):
            if reading:
                recent = dict.fromkeys(entry for entry in reading.entries if entry[0] >= since - OVERLAP)
                news += [entry for entry in recent if hash(entry) not in marks[index].seen]
                marks[index] = Bookmark(reading.etag, frozenset(map(hash, recent)))
                moved = moved or bool(recent)
        # Only now that every feed was read: a call that fails must leave its rows for the next.
        self._bookmarks, self._since = marks, since
        rows = [row for _, row in sorted(news, key=lambda entry: (entry[0], entry[1].created_at))]
        return Activity(
            issues=tuple(row for row in rows if isinstance(row, Issue)),
            comments=tuple(row for row in rows if isinstance(row, Comment)),
            cursor=max(since, min(reading.at for reading in readings if reading)) if moved else since,
        )
