"""Who changed an issue, and when. Gitea's API has no history of a body, so this assumes the worst that fits."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from httpx2 import URL

from towline.core.facts import Edit, Issue
from towline.errors import Problem
from towline.forge.downloads import download
from towline.forge.gitea.base import GiteaBase
from towline.forge.readers import one


@dataclass(frozen=True, slots=True)
class Sighting:
    text: int
    """A hash."""
    at: float
    """The issue's last update when this text was first seen."""
    is_change: bool
    """Another text had been seen before."""


@dataclass(slots=True)
class Revision:
    name: str
    """The HTML of a menu item."""


@dataclass(slots=True)
class History:
    results: list[Revision] | None

    def fact(self) -> float:
        """When the body was last written, or 0 if it was never edited."""
        stamps = [re.findall(r' datetime="([^"]+)"', revision.name) for revision in self.results or ()]
        return max((datetime.fromisoformat(stamp).timestamp() for (stamp,) in stamps), default=0)


HISTORY = one(History)


class GiteaEdits(GiteaBase):
    @cached_property
    def _sightings(self) -> dict[tuple[int, str], Sighting]:
        return {}

    def _note_texts(self, issues: Iterable[Issue]) -> None:
        for issue in issues:
            for part, text in (("title", issue.title), ("body", issue.body)):
                known = self._sightings.get((issue.number, part))
                if known is None or known.text != hash(text):
                    self._sightings[issue.number, part] = Sighting(hash(text), issue.updated_at, known is not None)

    async def issue(self, number: int) -> Issue:
        issue = await super().issue(number)
        self._note_texts([issue])
        return issue

    async def edit_issue(self, number: int, body: str) -> None:
        known = self._sightings.get((number, "body"))
        await super().edit_issue(number, body)
        if known:
            # Towline's own edit is not to be taken for the author's.
            self._sightings[number, "body"] = replace(known, text=hash(body))

    async def edits(self, number: int) -> list[Edit]:
        """Only the author and people with write access can edit an issue. The worst is that the author did."""
        issue = await self.issue(number)
        title, body = self._sightings[number, "title"], self._sightings[number, "body"]
        renamings = [event for event in await self._timeline(number) if event.type == "change_title"]
        edits = [event.change() for event in renamings]
        # Enough references from a private repository hide the rest of a timeline.
        if title.is_change and not (renamings and renamings[-1].new_title == issue.title):
            edits.append(Edit(issue.author, title.at))
        if body.at > issue.created_at:
            # A command moves the time of the last update too, and must not look like an edit made after itself.
            is_older = not body.is_change and await self._was_written_before(number, body.at)
            edits.append(Edit(issue.author, body.at - 0.5 if is_older else body.at))
        return sorted(edits, key=lambda edit: edit.at)

    async def _was_written_before(self, number: int, at: float) -> bool:
        """The web pages do have a history, but take no token. Where only invited people write, the doubt is theirs."""
        if (await self._client.repository()).value.private:
            return True
        url = URL(f"{self._web_url}/{self._client.name}/issues/{number}/content-history/list?comment_id=0")
        with suppress(Problem, ValueError):
            async with download(self._client, url, signed_in=False, may_visit=self._is_own_host) as reply:
                return reply.is_success and HISTORY(await reply.aread()) < at
        return False
