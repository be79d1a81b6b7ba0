"""What a handler has to hand while it performs one effect."""

import time
from dataclasses import dataclass
from typing import Protocol

from towline import messages
from towline.core.events import Event
from towline.core.move import Decision
from towline.core.ticket import Ticket
from towline.effects.site import Site
from towline.errors import Refusal
from towline.forge.guard import may_write
from towline.store import posts, tickets
from towline.text.secrets import scrub
from towline.text.visible import printable
from towline.workspace import Mirror, Workspace

LOG_BYTES = 20_000_000


def missing_branch(branch: str) -> Refusal:
    return Refusal(f"There is no branch `{branch}`. Create it, or name another with `/base NAME`")


class Loop(Protocol):
    """The way back up to the engine."""

    async def apply(self, site: Site, number: int, event: Event) -> Decision: ...

    async def look_now(self, site: Site, number: int) -> None:
        """Returns once facts that were read after this call have been applied."""


@dataclass(frozen=True)
class Context:
    site: Site
    ticket: Ticket
    serial: int
    loop: Loop

    @property
    def post_key(self) -> str:
        return self.ticket.post_key(self.serial)

    @property
    def effect_id(self) -> str:
        return self.ticket.effect_id(self.serial)

    @property
    def workspace(self) -> Workspace:
        return self.site.workspace(self.ticket, self.log)

    @property
    def mirror(self) -> Mirror:
        return self.site.mirror_of(self.ticket)

    @property
    def base(self) -> str:
        return self.site.base_of(self.ticket)

    async def base_tip(self, *, fresh: bool = False) -> str:
        """Unless `fresh`, as of the last fetch."""
        ref = f"refs/heads/{self.base}"
        known = {} if fresh else await self.mirror.refs()
        if commit := known.get(ref) or (await self.mirror.fetch(ref)).get(ref):
            return commit
        raise missing_branch(self.base)

    async def push(self, commit: str, branch: str) -> bool:
        await may_write()
        return await self.workspace.push(commit, branch)

    def message(self, template: str, /, key: str | None = None, **values: object) -> str:
        settings = self.site.policy.settings
        return messages.post(key or self.post_key, settings.signature, template, settings=settings, **values)

    async def is_current(self) -> bool:
        """False once the ticket has been stopped or has moved on."""
        ticket = await self.site.database.read(tickets.get, self.ticket.key)
        return ticket is not None and ticket.is_doing(self.serial)

    async def recall(self, name: str) -> str | None:
        return await self.site.database.read(posts.get, self.ticket.key, name)

    async def record(self, name: str, value: str) -> None:
        await self.site.database.write(posts.put, self.ticket.key, name, value)

    async def forget(self, name: str) -> None:
        await self.site.database.write(posts.forget, self.ticket.key, name)

    def log(self, text: str) -> None:
        path = self.site.home.log(self.ticket.key)
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp = time.strftime("%Y-%m-%d %H:%M:%S")
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.writelines(f"{stamp} {line}\n" for line in scrub(printable(text)).splitlines())
            is_full = file.tell() > LOG_BYTES
        if is_full:
            path.replace(path.with_suffix(".old"))
