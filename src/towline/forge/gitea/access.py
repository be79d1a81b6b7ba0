"""The repository, and who may write to it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from httpx2 import URL

from towline.core.facts import Person
from towline.forge.client import parsed
from towline.forge.gitea.base import GiteaBase
from towline.forge.protocol import Repository
from towline.forge.readers import raw
from towline.forge.replies import Forbidden
from towline.forge.rows import Identified, RepositoryRow

WITHOUT_PERMISSIONS = (
    "Gitea tells only a repository's administrators who has write access, so Towline trusts the people in `authors` "
    "({listed}), the repository's owner and its own account. List the maintainers there, or make the account an "
    "administrator of the repository."
)
UNSEEN_TEAMS = (
    "Gitea reports the members of these teams as readers, although they may push: {teams}. "
    "Towline ignores their commands until you list the maintainers in `authors`."
)


@dataclass(slots=True)
class TeamRow:
    name: str
    permission: str
    units_map: dict[str, str] | None = None

    def pushes_unseen(self) -> bool:
        return self.permission in ("none", "read") and (self.units_map or {}).get("repo.code") == "write"


TEAMS = raw(TeamRow)
PEOPLE = raw(Identified)


class GiteaAccess(GiteaBase):
    async def repository(self) -> Repository:
        page = await self._client.repository()
        found = await self._describe(page.value, page.at, f"noreply.{URL(self._web_url).host}")
        email = found.my_email.removeprefix(f"{found.me.id}+")
        return replace(found, my_email=email, limits=(*await self._blind_spots(page.value), *found.limits))

    async def _blind_spots(self, repository: RepositoryRow) -> list[str]:
        if not (repository.permissions and repository.permissions.admin):
            return [WITHOUT_PERMISSIONS.format(listed=", ".join(self._authors) or "now empty")]
        if self._authors:
            return []
        # A person's repository has no teams, which Gitea says with a 405.
        reply = await self._client.call("GET", self._client.url("/teams"), expect=(403, 404, 405))
        unseen = [team.name for team in parsed(reply, TEAMS) if team.pushes_unseen()] if reply.is_success else []
        return [UNSEEN_TEAMS.format(teams=", ".join(unseen))] if unseen else []

    async def _ask_permission(self, person: Person) -> bool:
        is_listed = person.login.lower() in self._authors
        with suppress(Forbidden):
            return await super()._ask_permission(person) or (is_listed and await self._is_in_a_team(person))
        return is_listed or person.id == (await self._client.repository()).value.owner.id

    async def _is_in_a_team(self, person: Person) -> bool:
        """Rights that a team has unit by unit show only in who can be assigned an issue."""
        return Identified(person.id) in await self._client.get("/assignees", PEOPLE)
