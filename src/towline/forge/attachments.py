"""Fetches the files that people attached, within bounds and from the forge's own hosts alone."""

import mimetypes
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from html import unescape

from httpx2 import URL, InvalidURL, Response

from towline.errors import Outage, Refusal
from towline.forge.client import Client
from towline.forge.downloads import download
from towline.forge.protocol import Attachment
from towline.forge.replies import number_in

MOST_FILES = 8
MOST_BYTES = 10_000_000
MOST_BYTES_IN_ALL = 25_000_000
LINK = re.compile(r"""(?:https?://|(?<=[("'])/?attachments/)[^\s<>()\[\]"'`]{1,2000}""", re.IGNORECASE)


def links_in(texts: Iterable[str], base: str) -> list[URL]:
    found: dict[URL, None] = {}
    for text in texts:
        for link in LINK.findall(text):
            with suppress(InvalidURL, ValueError):
                address = unescape(link).rstrip(".,;:!?*")
                whole = address if "://" in address else f"{base}/{address.lstrip('/')}"
                found[URL(whole).copy_with(fragment=None)] = None
    return list(found)


def name_of(path: str) -> str:
    """Safe as a file name and as text."""
    return re.sub(r"[^\w.-]+", "_", path.rpartition("/")[2])[-80:].lstrip(".-") or "attachment"


async def collect(
    links: list[URL], fetch: Callable[[URL], Awaitable[Attachment]]
) -> tuple[list[Attachment], list[str]]:
    files: list[Attachment] = []
    left_out: list[str] = []
    for url in links[:MOST_FILES]:
        try:
            file = await fetch(url)
        except Refusal as why:
            left_out.append(f"{name_of(url.path)} was left out: {why}")
            continue
        if sum(len(each.content) for each in (*files, file)) > MOST_BYTES_IN_ALL:
            left_out.append(f"{file.name} was left out: the files may take {MOST_BYTES_IN_ALL // 10**6} MB together")
        elif any(each.name == file.name for each in files):
            files.append(Attachment(f"{len(files) + 1}-{file.name}", file.media_type, file.content))
        else:
            files.append(file)
    if len(links) > MOST_FILES:
        left_out.append(f"{len(links) - MOST_FILES} more were left out: only the first {MOST_FILES} files are fetched")
    return files, left_out


async def fetch_file(
    client: Client, url: URL, *, signed_in: bool, may_visit: Callable[[URL], bool], name: str | None = None
) -> Attachment:
    """Raises `Refusal` with the reason for leaving the file out."""
    try:
        async with download(client, url, signed_in=signed_in, may_visit=may_visit) as reply:
            if not reply.is_success:
                raise Refusal(f"the forge answered {reply.status_code}")
            content = await _bounded(reply)
    except Outage as outage:
        # One dead link must not hold a ticket up for good.
        client.connection.limit.check()
        raise Refusal(str(outage)) from None
    name = name_of(name or url.path)
    media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "text/html" and "attachment" not in reply.headers.get("content-disposition", ""):
        raise Refusal("the forge answered with a web page, probably to ask for a sign-in")
    if media_type in ("", "application/octet-stream"):
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    if "." not in name:
        name += mimetypes.guess_extension(media_type) or ""
    return Attachment(name, media_type, content)


async def _bounded(reply: Response) -> bytes:
    too_large = Refusal(f"it is larger than {MOST_BYTES // 10**6} MB")
    if (number_in(reply, "content-length") or 0) > MOST_BYTES:
        raise too_large
    content = bytearray()
    async for chunk in reply.aiter_bytes():
        content += chunk
        if len(content) > MOST_BYTES:
            raise too_large
    return bytes(content)
