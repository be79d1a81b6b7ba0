"""Pull requests, and merging them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from towline.core.facts import Pull
from towline.errors import Outage
from towline.forge.cache import Recent
from towline.forge.client import parsed, segment
from towline.forge.gitea.base import GiteaBase
from towline.forge.protocol import Gone
from towline.forge.readers import many, one
from towline.forge.replies import complaint
from towline.forge.rest import exists_already
from towline.forge.rows import PullRow

MEMORY_SECONDS = 7 * 24 * 3600
RECHECK_SECONDS = 5
"""Gitea calls a pull request unmergeable while it checks it again, too."""


@dataclass(frozen=True, slots=True)
class PullDetails:
    pull: Pull
    mergeable: bool
    base_commit: str
    has_base: bool
    """The head contains the tip of the base."""


@dataclass(slots=True, kw_only=True)
class GiteaPullRow(PullRow):
    mergeable: bool = False
    merge_base: str = ""

    def fact(self) -> PullDetails:
        # `ref` turns into refs/pull/N/head once the branch is gone. With no label, there never was a branch:
        # anyone who can read the repository can open such a pull request with a push to refs/for/.
        pull = self.pull()
        pull = replace(pull, branch=self.head.label or pull.branch, from_fork=pull.from_fork or not self.head.label)
        return PullDetails(pull, self.mergeable, self.base.sha, has_base=self.merge_base == self.base.sha)


@dataclass(slots=True)
class Commit:
    id: str


@dataclass(slots=True)
class BranchRow:
    commit: Commit

    def fact(self) -> str:
        return self.commit.id


PULL, PULLS = one(GiteaPullRow), many(GiteaPullRow)
TIP = one(BranchRow)


class GiteaPulls(GiteaBase):
    @cached_property
    def _unmergeable(self) -> Recent[tuple[str, float]]:
        """For each pull request, the commits that would not merge and since when."""
        return Recent(MEMORY_SECONDS, self._client.connection.clock)

    @cached_property
    def _found_behind(self) -> Recent[bool]:
        """Bases that demand up-to-date branches. A plain writer learns of that rule only from a declined merge."""
        return Recent(MEMORY_SECONDS, self._client.connection.clock)

    async def pull(self, number: int) -> Pull:
        found = await self._client.get(f"/pulls/{number}", PULL)
        pull, now = found.pull, self._client.connection.clock.now()
        if pull.state != "open":
            return pull
        if pull.draft:
            return replace(pull, mergeability="blocked")
        commits = "" if found.mergeable or found.has_base else pull.head + found.base_commit
        known = self._unmergeable.get(number)
        since = known[1] if known and known[0] == commits else now
        self._unmergeable.put(number, (commits, since))
        if not found.mergeable:
            return replace(pull, mergeability="conflict") if commits and now - since >= RECHECK_SECONDS else pull
        behind = not found.has_base and (self._found_behind.get(pull.base) or (await self.rules(pull.base)).up_to_date)
        return replace(pull, mergeability="behind" if behind else "clean")

    async def _open_pulls(self) -> list[Pull]:
        return [found.pull for found in await self._list("/pulls", PULLS, state="open")]

    async def pulls_from(self, branch: str) -> list[Pull]:
        """Gitea cannot filter by head. This reads the open ones, the latest closed ones, and one into the default."""
        pulls = await self._open_pulls()
        size, base = await self._page_size(), (await self._client.repository()).value.default_branch
        closed = await self._client.get("/pulls", PULLS, state="closed", sort="recentupdate", limit=size, page=1)
        pulls += (found.pull for found in closed)
        reply = await self._client.call(
            "GET", self._client.url(f"/pulls/{segment(base)}/{segment(branch)}"), expect=(404,)
        )
        if reply.is_success:
            pulls.append(parsed(reply, PULL).pull)
        ours = {pull.number: pull for pull in pulls if pull.branch == branch and not pull.from_fork}
        return [ours[number] for number in sorted(ours, reverse=True)]

    async def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        request = {"head": branch, "base": base, "title": title, "body": body}
        reply = await self._client.write("POST", "/pulls", request, expect=(409,))
        if not reply.is_success:
            raise exists_already(branch)
        return parsed(reply, PULL).pull

    async def merge(
        self, number: int, commit: str, method: str, title: str, *, message: str = "", queue: bool = False
    ) -> str | None:
        # Gitea ignores GitHub's `sha`, and would merge whatever the head is.
        request = {"Do": method, "head_commit_id": commit, "MergeTitleField": title, "MergeMessageField": message}
        reply = await self._send_merge("POST", f"/pulls/{number}/merge", request, (405, 409, 422))
        if reply.is_success:
            return None
        why = complaint(reply) or f"Gitea answered {reply.status_code}"
        if "try again later" in why.lower():
            raise Outage("Gitea has not found the pull request mergeable yet", retry_after=1)
        if "behind the base" in why.lower():
            self._found_behind.put((await self._client.get(f"/pulls/{number}", PULL)).pull.base, True)
        return why

    async def dequeue(self, number: int) -> None:
        """Gitea has no merge queue."""

    async def delete_branch(self, branch: str, commit: str) -> None:
        path = f"/branches/{segment(branch)}"
        with suppress(Gone):
            if await self._client.get(path, TIP) == commit:
                await self._client.write("DELETE", path)
