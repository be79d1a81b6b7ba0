"""Issues: their comments, their dependencies and their labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from towline.core.facts import Comment, Edit
from towline.forge.client import parsed, segment
from towline.forge.gitea.base import GiteaBase
from towline.forge.protocol import Gone, LabelStyle
from towline.forge.readers import many
from towline.forge.replies import Forbidden
from towline.forge.rows import COMMENTS, LABEL, LABELS, LabelRow

NEW_LABEL_COLOUR = "ededed"


@dataclass(slots=True)
class Home:
    full_name: str


@dataclass(slots=True)
class ReferenceRow:
    number: int
    repository: Home

    def fact(self) -> str:
        return f"{self.repository.full_name}#{self.number}".lower()


REFERENCES = many(ReferenceRow)


class GiteaIssues(GiteaBase):
    async def comments(self, number: int) -> list[Comment]:
        return await self._list(f"/issues/{number}/comments", COMMENTS)

    async def labellers(self, number: int) -> dict[str, Edit]:
        applied: dict[str, Edit] = {}
        for event in await self._timeline(number):
            if event.label and event.body:
                applied[event.label.name.lower()] = event.change()
            elif event.label:
                applied.pop(event.label.name.lower(), None)
        return applied

    async def sub_issues(self, number: int) -> list[str]:
        return []

    async def blocked_by(self, number: int) -> list[str]:
        try:
            return await self._list(f"/issues/{number}/dependencies", REFERENCES)
        except Gone:
            # If the issue is there, the repository has dependencies switched off.
            await self.issue(number)
            return []

    async def close_issue(self, number: int, reason: Literal["completed", "not_planned", "duplicate"]) -> None:
        await self._client.write("PATCH", f"/issues/{number}", {"state": "closed"})

    async def add_labels(self, number: int, names: Sequence[str]) -> None:
        if not names:
            return
        # Gitea passes over an unknown label without a word.
        async with self._labelling:
            ids = _ids(await self._list("/labels", LABELS))
            if any(name.lower() not in ids for name in names):
                ids = _ids(await self._owners_labels()) | ids
            for name in names:
                if name.lower() not in ids:
                    reply = await self._client.write("POST", "/labels", {"name": name, "color": NEW_LABEL_COLOUR})
                    ids[name.lower()] = parsed(reply, LABEL).id
        await self._client.write("POST", f"/issues/{number}/labels", {"labels": [ids[name.lower()] for name in names]})

    async def _owners_labels(self) -> list[LabelRow]:
        url = f"{self._client.connection.api_url}/orgs/{segment(self._client.name.partition('/')[0])}/labels"
        # The owner may be no organisation, or one that this token may not read.
        with suppress(Gone, Forbidden):
            return (await self._read_all(url, LABELS, {}))[0]
        return []

    async def remove_label(self, number: int, name: str) -> None:
        for label in await self._client.get(f"/issues/{number}/labels", LABELS):
            if label.name.lower() == name.lower():
                await self._client.write("DELETE", f"/issues/{number}/labels/{label.id}")

    async def save_label(self, label: LabelStyle, *, exists: bool) -> None:
        style = {"color": label.colour, "description": label.description}
        # Gitea would make a second label of the same name, so what exists is looked up whatever the caller believes.
        async with self._labelling:
            if known := _ids(await self._list("/labels", LABELS)).get(label.name.lower()):
                await self._client.write("PATCH", f"/labels/{known}", style)
            else:
                await self._client.write("POST", "/labels", {"name": label.name, **style})


def _ids(labels: Sequence[LabelRow]) -> dict[str, int]:
    return {label.name.lower(): label.id for label in labels}
