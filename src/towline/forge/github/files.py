"""Which links are attachments on GitHub, and how to get at private ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from httpx2 import URL

from towline.errors import Refusal
from towline.forge.attachments import collect, fetch_file, links_in
from towline.forge.client import parsed
from towline.forge.github.base import PER_PAGE, GitHubBase
from towline.forge.protocol import Attachment
from towline.forge.readers import many, one
from towline.forge.replies import same_origin

UPLOAD_PATH = re.compile(r"/(user-attachments|[\w.-]+/[\w.-]+)/(assets|files)/[^/].*|/storage/user/\d+/files/[\w-]+")
IMAGE_HOSTS = ("user-images.githubusercontent.com", "private-user-images.githubusercontent.com")
STORAGE_HOSTS = (
    *IMAGE_HOSTS,
    "objects.githubusercontent.com",
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
)
RENDERED = {"Accept": "application/vnd.github.full+json"}
RENDERED_PAGES = 3


@dataclass(slots=True)
class RenderedRow:
    body_html: str | None = None

    def fact(self) -> str:
        return self.body_html or ""


class GitHubFiles(GitHubBase):
    async def attachments(self, number: int, texts: Sequence[str]) -> tuple[list[Attachment], list[str]]:
        links = [url for url in links_in(texts, self._web_url) if self._is_upload(url)]
        if not links:
            return [], []
        # A public repository's files need no token. With one, a stranger could link a private file and have it read.
        private = (await self._client.repository()).value.private
        fetch = partial(fetch_file, self._client, may_visit=self._is_own_host)
        rendered: list[URL] | None = None

        async def fetch_one(url: URL) -> Attachment:
            nonlocal rendered
            try:
                return await fetch(url, signed_in=private and same_origin(url, URL(self._web_url)))
            except Refusal:
                if not private:
                    raise
                # Some kinds of token cannot fetch a private image, but they get a signed link in the rendered text.
                rendered = await self._rendered_links(number) if rendered is None else rendered
                upload = url.path.rpartition("/")[2]
                for signed in rendered:
                    if signed != url and upload in signed.path and self._is_own_host(signed):
                        return await fetch(signed, signed_in=False)
                raise

        return await collect(links, fetch_one)

    def _is_upload(self, url: URL) -> bool:
        if same_origin(url, URL(self._web_url)):
            return bool(UPLOAD_PATH.fullmatch(url.path)) and "/../" not in url.path
        return self._is_own_host(url) and (url.host in IMAGE_HOSTS or url.host.startswith("media."))

    def _is_own_host(self, url: URL) -> bool:
        web = URL(self._web_url)
        elsewhere = url.host in STORAGE_HOSTS if web.host == "github.com" else url.host.endswith(f".{web.host}")
        return same_origin(url, web) or (elsewhere and same_origin(url, URL(f"https://{url.host}")))

    async def _rendered_links(self, number: int) -> list[URL]:
        """Never cached: the signatures last a few minutes."""
        reply = await self._client.call("GET", self._client.url(f"/issues/{number}"), headers=RENDERED)
        texts = [parsed(reply, one(RenderedRow))]
        for page in range(1, RENDERED_PAGES + 1):
            url = self._client.url(f"/issues/{number}/comments", per_page=PER_PAGE, page=page)
            reply = await self._client.call("GET", url, headers=RENDERED)
            texts += parsed(reply, many(RenderedRow))
            if "next" not in reply.links:
                break
        return links_in(texts, self._web_url)
