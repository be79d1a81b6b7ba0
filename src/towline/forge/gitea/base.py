"""How Gitea pages, and what the parts of its adapter share."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar
from urllib.parse import urlencode

from httpx2 import URL

from towline.core.facts import Edit
from towline.forge.client import MOST_PAGES, MOST_ROWS, Client, parsed, too_long
from towline.forge.readers import Plain, Reader, many, one
from towline.forge.replies import number_in, same_origin, time_of
from towline.forge.rest import RestForge
from towline.forge.rows import LabelRow, UserRow, person

T = TypeVar("T")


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
    new_title: str = ""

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

    async def _list(self, path: str, reader: Reader[list[T]], **query: str | int) -> list[T]:
        return (await self._read_all(self._client.url(path), reader, query))[0]

    async def _timeline(self, number: int, inline_comments: int = 0) -> list[EventRow]:
        """Its total is only that of the page, and inline comments take up places in it without being shown."""
        url = self._client.url(f"/issues/{number}/timeline")
        return (await self._read_all(url, EVENTS, {}, hidden=inline_comments))[0]

    async def _page_size(self) -> int:
        if not self._per_page:
            reply = await self._client.call("GET", f"{self._client.connection.api_url}/settings/api")
            self._per_page = parsed(reply, PAGING)
        return self._per_page

    async def _read_all(
        self, url: str, reader: Reader[list[T]], query: dict[str, str | int], *, hidden: int | None = None
    ) -> tuple[list[T], float]:
        """The rows, and when the reading began. Many lists have no Link, and some drop rows after paging.

        `hidden` is for a list with no true total: how many of its rows are known to be dropped.
        """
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
            total = number_in(reply, "x-total-count") if hidden is None else None
            if total is None and not found and page * size > len(rows) + (hidden or 0):
                return rows, began
            # Some lists ignore paging, and come whole.
            if total is not None and max(page * size, len(found)) >= total:
                return rows, began
        raise too_long(url)

    def _is_own_host(self, url: URL) -> bool:
        return same_origin(url, URL(self._web_url))
