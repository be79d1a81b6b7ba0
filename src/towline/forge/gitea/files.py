"""Attachments on Gitea, where a file can hang on an issue or a comment without a link in its text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from httpx2 import URL

from towline.forge.attachments import collect, fetch_file, links_in
from towline.forge.gitea.base import GiteaBase
from towline.forge.protocol import Attachment
from towline.forge.readers import Plain, many, one
from towline.forge.replies import same_origin

UPLOAD_PATH = re.compile(r"(?:/[\w.-]+)*/attachments/([0-9a-f-]{36})")
SENT_TOGETHER = timedelta(seconds=10)
"""A file that was added later is no part of the text that someone adopted."""


@dataclass(slots=True)
class Asset:
    uuid: str
    name: str
    created_at: datetime


@dataclass(slots=True)
class PostRow(Plain):
    created_at: datetime
    body: str = ""
    assets: list[Asset] | None = None


POST, POSTS = one(PostRow), many(PostRow)


class GiteaFiles(GiteaBase):
    async def attachments(self, number: int, texts: Sequence[str]) -> tuple[list[Attachment], list[str]]:
        posts = [
            await self._client.get(f"/issues/{number}", POST),
            *await self._list(f"/issues/{number}/comments", POSTS),
        ]
        names = {asset.uuid: asset.name for post in posts for asset in post.assets or ()}
        wanted = {text.strip() for text in texts}
        linked = [UPLOAD_PATH.fullmatch(url.path) for url in links_in(texts, self._web_url) if self._is_own_host(url)]
        uploads = [found[1] for found in linked if found] + [
            asset.uuid
            for post in posts
            if post.body.strip() in wanted
            for asset in post.assets or ()
            if asset.created_at <= post.created_at + SENT_TOGETHER
        ]

        async def fetch(url: URL) -> Attachment:
            # The token opens this issue's own files only, or a stranger could link a private one and have it read.
            name = names.get(url.path.rpartition("/")[2])
            return await fetch_file(
                self._client, url, signed_in=name is not None, may_visit=self._is_own_host, name=name
            )

        return await collect([URL(f"{self._web_url}/attachments/{uuid}") for uuid in dict.fromkeys(uploads)], fetch)

    def _is_own_host(self, url: URL) -> bool:
        return same_origin(url, URL(self._web_url))
