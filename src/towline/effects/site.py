"""One repository as this daemon serves it."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from towline.agents import Agents
from towline.core.facts import Person
from towline.core.policy import Policy
from towline.core.ticket import Ticket
from towline.errors import Refusal
from towline.forge.protocol import Forge, Repository
from towline.home import Home
from towline.sandbox import Sandbox
from towline.settings.model import Settings
from towline.store.database import Database
from towline.workspace import Mirror, Workspace


@dataclass
class Site:
    name: str
    """The name under which its tickets are kept, which a rename on the forge does not change."""
    config: Path
    settings: Settings
    repository: Repository
    horizon: float
    forge: Forge
    mirror: Mirror
    sandbox: Sandbox
    agents: Agents
    database: Database
    home: Home
    steady_since: float = 0
    merging: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Merges go one at a time, so that each is weighed against the base that the last one left."""

    @property
    def policy(self) -> Policy:
        settings = self.settings
        if not settings.mention and self.repository.app_name:
            settings = settings.model_copy(update={"mention": f"@{self.repository.app_name.lower()}"})
        return Policy(settings, self.repository.me.id, self.horizon)

    def key(self, number: int) -> str:
        return f"{self.name}#{number}"

    def base_of(self, ticket: Ticket) -> str:
        return ticket.work.base or self.settings.work.base or self.repository.default_branch

    def cache_for(self, ticket: Ticket) -> Path:
        """A later run executes what an earlier one cached, so a stranger's ticket has a cache of its own."""
        owner = self.home.ticket(ticket.key) if ticket.brief.from_stranger else self.home.repository(self.name)
        return owner / "cache"

    def workspace(self, ticket: Ticket, log: Callable[[str], None], generation: int | None = None) -> Workspace:
        path = self.home.ticket(ticket.key) / f"workspace-{ticket.work.workspace if generation is None else generation}"
        author = self.settings.work.author or f"{self.repository.me.login} <{self.repository.my_email}>"
        return Workspace(path, self.mirror, self.sandbox, self.settings.work, self.cache_for(ticket), author, log)

    async def with_permissions(self, people: Iterable[Person]) -> dict[Person, Person]:
        async def asked(person: Person) -> Person:
            return replace(person, can_write=person.id > 0 and not person.bot and await self.forge.can_write(person))

        unique = list(dict.fromkeys(people))
        return dict(zip(unique, await asyncio.gather(*map(asked, unique)), strict=True))

    async def tip(self, branch: str, *, fresh: bool) -> str:
        """Unless `fresh`, as of the last fetch."""
        ref = f"refs/heads/{branch}"
        known = {} if fresh else await self.mirror.refs()
        if commit := known.get(ref) or (await self.mirror.fetch(ref)).get(ref):
            return commit
        raise missing_branch(branch)


def missing_branch(branch: str) -> Refusal:
    return Refusal(f"There is no branch `{branch}`. Create it, or name another with `/base NAME`")
