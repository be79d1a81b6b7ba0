"""Keeps the state ref abreast of the store, so that a runner may vanish at any moment."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, select

from towline.core.events import WorkspaceLost
from towline.core.ticket import Ticket
from towline.effects.site import Site
from towline.engine import committing
from towline.engine.serverless import parcels
from towline.engine.serverless.parcels import Parcel
from towline.engine.serverless.turn import Turn
from towline.overlapping import set_within
from towline.store import portable, tables, tickets
from towline.store.database import Database

P = ParamSpec("P")
T = TypeVar("T")
STORE = "store.jsonl"
SAVE_SECONDS = 60.0


class CarriedDatabase(Database):
    """A write can be held until it is safe in the ref. To the engine that is only a slow disk."""

    after_write: Callable[[], Awaitable[None]] | None = None

    async def write(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        result = await super().write(query, *args, **kwargs)
        if self.after_write:
            await self.after_write()
        return result


class Carrier:
    def __init__(self, database: CarriedDatabase, turn: Turn, files: dict[str, bytes]) -> None:
        self._database, self._turn = database, turn
        self._site: Site | None = None
        numbers = [name.removesuffix(".json") for name in files if name.removesuffix(".json").isdecimal()]
        self._parcels = {int(name): Parcel(files[f"{name}.json"], files[f"{name}.pack"]) for name in numbers}
        self._packed_at: dict[int, object] = {}
        """How each ticket stood when its parcel was last made."""
        self._saved: set[str] = set()
        self._wanted, self._done = asyncio.Event(), asyncio.Event()

    async def arrive(self, site: Site) -> None:
        """Brings back the workspaces, before the engine starts."""
        for ticket in await self._database.read(_live):
            if not await parcels.unpack(site, ticket, self._parcels.get(ticket.number)):
                await self._database.write(committing.commit, site.name, ticket.number, WorkspaceLost(), site.policy)
        self._site, self._database.after_write = site, self._until_saved

    async def _until_saved(self) -> None:
        while True:
            done = self._done
            if await self._database.read(portable.commitments) <= self._saved:
                return
            if not done.is_set():
                self._wanted.set()
                await done.wait()

    async def keep_saving(self) -> None:
        """Ends only by raising, when the turn is lost."""
        while True:
            await set_within(self._wanted, SAVE_SECONDS)
            await self._save(is_last=False)
            self._wanted.clear()
            done, self._done = self._done, asyncio.Event()
            done.set()

    async def leave(self) -> None:
        """Once the engine has stopped."""
        if self._turn.is_held:
            await self._save(is_last=True)

    async def _save(self, *, is_last: bool) -> None:
        dumped, commitments, live = await self._database.read(_snapshot)
        if self._site:
            await self._pack(self._site, live, afresh=is_last)
        files = {STORE: dumped}
        for number, parcel in self._parcels.items():
            files |= {f"{number}.json": parcel.label, f"{number}.pack": parcel.pack}
        await self._turn.save(files, hold=not is_last)
        self._saved = commitments

    async def _pack(self, site: Site, live: list[Ticket], *, afresh: bool) -> None:
        """A step waits for the save that first sees it begun, so its workspace is at rest then, and only then."""
        for number in self._parcels.keys() - {ticket.number for ticket in live}:
            del self._parcels[number]
        for ticket in live:
            standing = (ticket.stance, ticket.work.workspace)
            is_stopping = ticket.status in ("cancelling", "closing")
            if afresh or (self._packed_at.get(ticket.number) != standing and not is_stopping):
                parcel = await parcels.pack(site, ticket)
                self._parcels.pop(ticket.number, None)
                self._parcels |= {ticket.number: parcel} if parcel else {}
                self._packed_at[ticket.number] = standing


def _live(connection: Connection) -> list[Ticket]:
    keys = list(connection.scalars(select(tables.ticket.c.key).where(tables.ticket.c.live)))
    return list(tickets.get_many(connection, keys).values())


def _snapshot(connection: Connection) -> tuple[bytes, set[str], list[Ticket]]:
    return portable.dump(connection), portable.commitments(connection), _live(connection)
