"""Streams files that the forge serves outside its JSON API, without letting the token follow a redirect."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from httpx2 import URL, InvalidURL, RequestError, Response

from towline.errors import Outage, Refusal
from towline.forge.client import Client
from towline.forge.connection import unreachable
from towline.forge.replies import same_origin

DEADLINE = 120
MOST_HOPS = 5
LOG_WINDOW = 1_000_000
LOG_END = 30_000
LINE_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;]*[A-Za-z]|\r", re.MULTILINE)


@asynccontextmanager
async def download(
    client: Client, url: URL, *, signed_in: bool, may_visit: Callable[[URL], bool]
) -> AsyncIterator[Response]:
    """Yields the final reply with its body unread. The token, if any, goes to the first address's origin alone."""
    connection, first = client.connection, url
    token = await client.token() if signed_in else None
    try:
        async with asyncio.timeout(DEADLINE):
            for _ in range(MOST_HOPS):
                connection.limit.check()
                token = token if url == first else None
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                async with connection.http.stream("GET", url, headers=headers) as reply:
                    if token and same_origin(url, URL(connection.api_url)):
                        client.count(reply)
                        if reply.is_client_error:
                            await reply.aread()
                        connection.limit.note(reply)
                    if reply.is_server_error or reply.status_code == 429:
                        raise Outage(f"{url.host} answered {reply.status_code} to a download")
                    if not reply.has_redirect_location:
                        yield reply
                        return
                url = url.join(reply.headers["location"])
                if not may_visit(url):
                    raise Refusal(f"it leads to {url.host}, which is not one of the forge's own hosts")
    except (RequestError, InvalidURL, TimeoutError) as error:
        raise unreachable(url, error) from None
    raise Refusal("it redirects too often")


async def job_log(client: Client, job: int) -> str | None:
    """The useful end of a CI job's log. None if the forge has no log, and empty if it will not hand it over."""
    url = URL(client.url(f"/actions/jobs/{job}/logs"))
    tail = bytearray()
    try:
        # The forge itself names the storage host, so any will do, as long as it is no less private.
        async with download(
            client, url, signed_in=True, may_visit=lambda to: to.scheme in ("https", url.scheme)
        ) as reply:
            if not reply.is_success:
                return None if reply.status_code == 404 else ""
            async for chunk in reply.aiter_bytes():
                tail += chunk
                del tail[:-LOG_WINDOW]
    except Refusal:
        return ""
    except Outage:
        # Log storage is often outside what a firewall allows. A repair goes ahead on the annotations.
        client.connection.limit.check()
        return ""
    return useful_end(tail.decode(errors="replace"))


def useful_end(log: str) -> str:
    """Whole lines up to the last error. What follows that is the runner cleaning up."""
    log = LINE_NOISE.sub("", log)
    if (error := log.rfind("##[error]")) >= 0:
        log = log[:error] + log[error:].partition("\n")[0]
    if len(log) > LOG_END:
        log = log[-LOG_END:].partition("\n")[2] or log[-LOG_END:]
    return log.strip()
