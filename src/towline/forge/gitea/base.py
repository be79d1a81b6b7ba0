"""How Gitea pages, and what the parts of its adapter share."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar
from urllib.parse import urlencode

from towline.core.facts import Edit, Issue
from towline.forge.cache import Recent
from towline.forge.client import MOST_PAGES, MOST_ROWS, Client, parsed, too_long
from towline.forge.readers import Plain, Reader, many, one
from towline.forge.replies import number_in, time_of
from towline.forge.rest import RestForge
from towline.forge.rows import LabelRow, UserRow, person

T = TypeVar("T")

MEMORY_SECONDS = 7 * 24 * 3600


@dataclass(slots=True)
class PagingRow:
    max_response_items: int

    def fact(self) -> int:
        return self.max_response_items


@dataclass(slots=True)
class EventRow(Plain):
    id: int
    type: str
    created_at: datetime
    user: UserRow | None = None
    body: str = ""
    label: LabelRow | None = None
    review_id: int = 0

    def change(self) -> Edit:
        return Edit(person(self.user), self.created_at.timestamp())


PAGING = one(PagingRow)
EVENTS = many(EventRow)


class GiteaBase(RestForge):
    def __init__(self, client: Client, web_url: str, authors: Collection[str]) -> None:
        super().__init__(client, web_url)
        self._authors = authors
        self._per_page = 0
        self._labelling = asyncio.Lock()
        self._bodies = Recent[tuple[int, float]](MEMORY_SECONDS, client.connection.clock)
        """For each issue, a hash of its body and the update time at which that body was first seen."""

    async def _list(self, path: str, reader: Reader[list[T]], **query: str | int) -> list[T]:
        return (await self._read_all(self._client.url(path), reader, query))[0]

    async def _timeline(self, number: int) -> list[EventRow]:
        # Its total is only that of the page.
        return (await self._read_all(self._client.url(f"/issues/{number}/timeline"), EVENTS, {}, counted=False))[0]

    async def _page_size(self) -> int:
        if not self._per_page:
            reply = await self._client.call("GET", f"{self._client.connection.api_url}/settings/api")
            self._per_page = parsed(reply, PAGING)
        return self._per_page

    async def _read_all(
        self, url: str, reader: Reader[list[T]], query: dict[str, str | int], *, counted: bool = True
    ) -> tuple[list[T], float]:
        """The rows, and when the reading began. Many lists have no Link, and some drop rows after paging."""
        size, name = await self._page_size(), self._client.name
        rows: list[T] = []
        began = 0.0
        for page in range(1, MOST_PAGES + 1):
            url, name = url.replace(f"/repos/{name}/", f"/repos/{self._client.name}/"), self._client.name
            reply = await self._client.call("GET", f"{url}?{urlencode(query | {'limit': size, 'page': page})}")
            began, found = began or time_of(reply), parsed(reply, reader)
            rows += found
            if len(rows) > MOST_ROWS:
                break
            total = number_in(reply, "x-total-count") if counted else None
            # Some lists ignore paging, and come whole.
            if not found if total is None else max(page * size, len(found)) >= total:
                return rows, began
        raise too_long(url)

    def _note_bodies(self, issues: Iterable[Issue]) -> None:
        for issue in issues:
            known = self._bodies.get(issue.number)
            if known is None or known[0] != hash(issue.body):
                # A comment moves the time of the last update too. Unless the text was seen to change, the comment
                # must not look like an edit made after itself.
                known = hash(issue.body), issue.updated_at - (0 if known else 0.5)
            self._bodies.put(issue.number, known)
