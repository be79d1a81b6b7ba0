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
from towline.forge.rows import UserRow, person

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
    user: UserRow | None = None
    assets: list[Asset] | None = None

    def sent_along(self) -> list[str]:
        return [asset.uuid for asset in self.assets or () if asset.created_at <= self.created_at + SENT_TOGETHER]


POST, POSTS = one(PostRow), many(PostRow)


class GiteaFiles(GiteaBase):
    async def attachments(self, number: int, texts: Sequence[str]) -> tuple[list[Attachment], list[str]]:
        issue = await self._client.get(f"/issues/{number}", POST)
        comments = await self._list(f"/issues/{number}/comments", POSTS)
        names = {asset.uuid: asset.name for post in (issue, *comments) for asset in post.assets or ()}
        linked = [UPLOAD_PATH.fullmatch(url.path) for url in links_in(texts, self._web_url) if self._is_own_host(url)]
        uploads = [found[1] for found in linked if found] + issue.sent_along()
        wanted = [text.split() for text in texts]
        for post in comments:
            # Anyone can post the same words as a maintainer, with a file of their own.
            if post.assets and post.body.split() in wanted and await self.can_write(person(post.user)):
                uploads += post.sent_along()

        async def fetch(url: URL) -> Attachment:
            # The token opens this issue's own files only, or a stranger could link a private one and have it read.
            name = names.get(url.path.rpartition("/")[2])
            return await fetch_file(
                self._client, url, signed_in=name is not None, may_visit=self._is_own_host, name=name
            )

        return await collect([URL(f"{self._web_url}/attachments/{uuid}") for uuid in dict.fromkeys(uploads)], fetch)
