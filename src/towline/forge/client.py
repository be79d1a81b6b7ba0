"""One repository's REST calls: conditional reads, paging, paced writes, and following a rename."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote, urlencode

import structlog
from httpx2 import URL, Response

from towline.errors import BadSetup, Outage, Problem, Refusal
from towline.forge.cache import Page, size_of
from towline.forge.connection import Connection, Credential
from towline.forge.guard import may_write
from towline.forge.protocol import Gone
from towline.forge.readers import Reader
from towline.forge.replies import call_of, failure, same_origin, time_of
from towline.forge.rows import REPOSITORY, RepositoryRow

T = TypeVar("T")
Pace = Callable[[], Awaitable[None]]
"""Returns when it is our turn to write."""

MOST_ROWS = 50_000
MOST_PAGES = 1_000
MOST_REDIRECTS = 3


def segment(text: str) -> str:
    """Text as one part of a path. Dots alone would otherwise climb out of it."""
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="")


def parsed(reply: Response, reader: Reader[T]) -> T:
    try:
        return reader(reply.content)
    except ValueError:
        # A write may well have happened, so its caller has to look again.
        error = Problem if reply.request.method == "GET" else Outage
        raise error(
            f"{reply.request.url.host} sent an unexpected reply to {call_of(reply)}; check forge.kind and forge.api_url"
        ) from None


class Client:
    def __init__(self, connection: Connection, credential: Credential, name: str, *, pace: Pace | None) -> None:
        self.connection = connection
        self.credential = credential
        self.name = name
        self.requests = 0
        self.charged = 0
        self._pace = pace

    def url(self, path: str = "", **query: str | int) -> str:
        """Of something in the repository."""
        return f"{self.connection.api_url}/repos/{self.name}{path}{'?' if query else ''}{urlencode(query)}"

    async def token(self) -> str:
        return await self.credential.token(self.name)

    async def repository(self) -> Page[RepositoryRow]:
        """Also learns a new name, which every later call then uses."""
        url = self.url()
        for _ in range(MOST_REDIRECTS):
            known = self.connection.pages.get((url, REPOSITORY))
            reply = await self._send("GET", url, None, _unless(known.etag if known else None))
            if reply.has_redirect_location:
                url = self._own(reply, reply.headers["location"])
                continue
            if reply.status_code == 404:
                raise BadSetup(
                    f"{reply.request.url.host} shows this token no repository {self.name}; "
                    "check the name and forge.api_url, and give the token access to it"
                )
            if reply.is_error:
                raise failure(reply)
            page = self._page(reply, REPOSITORY, known)
            self.connection.pages.put((url, REPOSITORY), page)
            if self.name != (name := page.value.full_name.lower()) and self.requests > 2:
                structlog.get_logger().warning(
                    f"the repository is now {name}; please update its settings", repo=self.name
                )
            self.name = name
            return page
        raise Refusal(f"the forge keeps redirecting {self.name}; check forge.api_url")

    async def call(
        self,
        method: str,
        url: str,
        body: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        expect: Collection[int] = (),
        repeatable: bool = False,
    ) -> Response:
        """Returns a success, a 304 or an expected status, and raises for any other."""
        root = self.url() + "/"
        reply = await self._send(method, url, body, headers, repeatable=repeatable)
        if reply.status_code in expect or reply.status_code == 304 or reply.is_success:
            return reply
        if reply.has_redirect_location:
            # The address is never followed, for it may lead into another repository. Our own says if we moved.
            self._own(reply, reply.headers["location"])
            await self.repository()
            if url.startswith(root) and root != self.url() + "/":
                moved = self.url(url.removeprefix(root[:-1]))
                return await self.call(method, moved, body, headers=headers, expect=expect, repeatable=repeatable)
            what = "transferred to another repository" if "/issues/" in url else "renamed or moved"
            raise Gone(f"{reply.request.url.host} redirects {call_of(reply)}: it was {what}")
        if reply.status_code == 404:
            # A token that loses sight of a private repository gets 404 for all of it, though nothing was deleted.
            await self.repository()
        raise failure(reply)

    async def wait_to_write(self) -> None:
        self.connection.limit.check()
        if self._pace:
            await self._pace()

    async def write(self, method: str, path: str, body: object = None, *, expect: Collection[int] = ()) -> Response:
        await self.wait_to_write()
        return await self.call(method, self.url(path), body, expect=expect)

    async def changed(self, url: str, reader: Reader[T], etag: str | None = None) -> Page[T] | None:
        """A read for callers that keep only the ETag. None if it still holds."""
        reply = await self.call("GET", url, headers=_unless(etag))
        return None if reply.status_code == 304 else self._page(reply, reader, None)

    async def page(self, url: str, reader: Reader[T], *, keep: bool = True) -> Page[T]:
        known = self.connection.pages.get((url, reader))
        page = self._page(await self.call("GET", url, headers=_unless(known.etag if known else None)), reader, known)
        if keep and page.etag:
            self.connection.pages.put((url, reader), page)
        return page

    async def get(self, path: str, reader: Reader[T], **query: str | int) -> T:
        return (await self.page(self.url(path, **query), reader)).value

    async def pages(self, url: str, reader: Reader[list[T]], full: int) -> AsyncIterator[Page[list[T]]]:
        """Each page of a list in turn. `full` is the number of rows on a full one."""
        rows = size = 0
        for _ in range(MOST_PAGES):
            # One huge list must not push every other ticket out of the cache.
            page = await self.page(url, reader, keep=size < self.connection.pages.capacity / 4)
            rows, size = rows + len(page.value), size + page.size
            if rows > MOST_ROWS:
                break
            yield page
            if not (following := page.next or (len(page.value) == full and _page_after(url))):
                return
            url = following
        raise too_long(url)

    async def _send(
        self, method: str, url: str, body: object, headers: Mapping[str, str] | None, *, repeatable: bool = False
    ) -> Response:
        send = self.connection.ask if repeatable or method == "GET" else self.connection.send
        self.connection.limit.check()
        token = await self.token()
        if method != "GET" and not repeatable:
            await may_write()
        reply = await send(method, url, token, body, headers)
        # Nothing was done under a rejected token, so even a write can go again.
        if reply.status_code == 401 and self.credential.discard(token):
            self.count(reply)
            reply = await send(method, url, await self.token(), body, headers)
        self.count(reply)
        return reply

    def count(self, reply: Response) -> None:
        self.requests += 1
        self.charged += reply.status_code != 304

    def _page(self, reply: Response, reader: Reader[T], known: Page[T] | None) -> Page[T]:
        link = reply.links.get("next")
        following = self._own(reply, link["url"]) if link else None
        if known and reply.status_code == 304:
            # A 304 may come without the Link header.
            return replace(known, next=following or known.next, at=time_of(reply))
        value = parsed(reply, reader)
        return Page(value, reply.headers.get("etag"), following, time_of(reply), size_of(value))

    def _own(self, reply: Response, address: str) -> str:
        url, api = reply.request.url.join(address), URL(self.connection.api_url)
        if not same_origin(url, api):
            raise Refusal(
                f"{api.host} pointed {call_of(reply)} to {url.scheme}://{url.netloc.decode()}, where Towline will not "
                "send its token; if that is the forge's real address, put it in forge.api_url"
            )
        return str(url)


def too_long(url: str) -> Refusal:
    return Refusal(f"{URL(url).path} is too long to read; the limit is {MOST_ROWS:,} rows in {MOST_PAGES:,} pages")


def _unless(etag: str | None) -> dict[str, str]:
    return {"If-None-Match": etag} if etag else {}


def _page_after(address: str) -> str | None:
    """A full last page keeps its ETag when the list grows past it, so the page after it is watched too.

    Lists with a cursor are read newest first, where growth changes every page.
    """
    url = URL(address)
    return None if "after" in url.params else str(url.copy_set_param("page", int(url.params.get("page", 1)) + 1))
