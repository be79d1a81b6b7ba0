"""Frees this host's disk of what finished tickets left there."""

import asyncio
import re
import time
from pathlib import Path

from sqlalchemy import Connection, select

from towline.core.ticket import Ticket
from towline.effects.site import Site
from towline.errors import Problem
from towline.store import tickets
from towline.store.tables import ticket as table
from towline.workspace import disk

KEPT = "kept.txt"
"""Stays in a cleaned ticket's folder, to say where its unpushed work is."""


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name != KEPT]


def _cluttered(site: Site) -> dict[int, list[Path]]:
    folders = site.home.repository(site.name).glob("tickets/*/")
    return {int(folder.name): paths for folder in folders if folder.name.isdecimal() and (paths := _contents(folder))}


def _expired(connection: Connection, key: str, before: float) -> Ticket | None:
    """A triaged issue may wait for years, and its next run starts from nothing."""
    is_over = ~table.c.live | ((table.c.phase == "triage") & (table.c.status == "waiting"))
    query = select(table.c.key).where(table.c.key == key, is_over, table.c.updated_at <= before)
    return tickets.get(connection, key) if connection.scalar(query) else None


async def clean(site: Site) -> str:
    """Returns what was done. A ticket that cannot be cleaned does not keep the others from it."""
    before = time.time() - site.settings.work.keep_days * 86400
    cleaned, faults = 0, []
    # The files are listed before the ticket is read, so that those of one that has just started again are not touched.
    for number, paths in (await asyncio.to_thread(_cluttered, site)).items():
        if ticket := await site.database.read(_expired, site.key(number), before):
            try:
                await _clean_ticket(site, ticket, paths)
                cleaned += 1
            except (Problem, OSError) as error:
                faults.append(f"{site.home.ticket(ticket.key)} stays, as it may hold unpushed work: {error}")
    if faults:
        raise Problem(faults[0] + (f" So do {len(faults) - 1} more." if faults[1:] else ""))
    return f"Cleaned up after {cleaned} ticket{'' if cleaned == 1 else 's'}"


async def _clean_ticket(site: Site, ticket: Ticket, paths: list[Path]) -> None:
    folder = site.home.ticket(ticket.key)
    for generation in (int(found[1]) for path in paths if (found := re.fullmatch(r"workspace-(\d+)", path.name))):
        workspace = site.workspace(ticket, lambda _: None, generation)
        if commit := await workspace.keep():
            with (folder / KEPT).open("a", encoding="utf-8") as kept:
                print(commit, site.mirror_of(ticket).repository.path, file=kept)
        await workspace.remove()
    for path in paths:
        await disk.delete(path)
    if not any(folder.iterdir()):
        folder.rmdir()
