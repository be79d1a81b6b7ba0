"""One repository as this daemon serves it."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from towline.agents import Agents
from towline.core.facts import Person
from towline.core.policy import Policy
from towline.core.ticket import Ticket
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

    @property
    def policy(self) -> Policy:
        settings = self.settings
        if not settings.mention and self.repository.app_name:
            settings = settings.model_copy(update={"mention": f"@{self.repository.app_name.lower()}"})
        return Policy(settings, self.repository.me.id, self.horizon)

    @cached_property
    def wiki(self) -> Mirror:
        url = f"{self.repository.clone_url.removesuffix('.git')}.wiki.git"
        return Mirror(self.home.repository(self.name) / "wiki.git", url, self.forge.git_token)

    @property
    def author(self) -> str:
        return self.settings.work.author or f"{self.repository.me.login} <{self.repository.my_email}>"

    def mirror_of(self, ticket: Ticket) -> Mirror:
        return self.wiki if ticket.work.wiki else self.mirror

    def key(self, number: int) -> str:
        return f"{self.name}#{number}"

    @property
    def default_base(self) -> str:
        return self.settings.work.base or self.repository.default_branch

    def base_of(self, ticket: Ticket) -> str:
        return ticket.work.base or self.default_base

    def cache_for(self, ticket: Ticket) -> Path:
        """A later run executes what an earlier one cached, so a stranger's ticket has a cache of its own."""
        owner = self.home.ticket(ticket.key) if ticket.brief.from_stranger else self.home.repository(self.name)
        return owner / "cache"

    def workspace(self, ticket: Ticket, log: Callable[[str], None], generation: int | None = None) -> Workspace:
        path = self.home.ticket(ticket.key) / f"workspace-{ticket.work.workspace if generation is None else generation}"
        work = self.settings.work
        if ticket.work.wiki:
            work = work.model_copy(update={"setup": (), "format": (), "checks": ()})
        return Workspace(path, self.mirror_of(ticket), self.sandbox, work, self.cache_for(ticket), self.author, log)

    async def with_permissions(self, people: Iterable[Person]) -> dict[Person, Person]:
        async def asked(person: Person) -> Person:
            return replace(person, can_write=person.id > 0 and not person.bot and await self.forge.can_write(person))

        unique = list(dict.fromkeys(people))
        return dict(zip(unique, await asyncio.gather(*map(asked, unique)), strict=True))
