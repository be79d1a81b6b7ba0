"""Reads a batch's children, and performs its errands."""

import asyncio
from dataclasses import replace

from towline.core import starting
from towline.core.effects import TickBoxes
from towline.core.events import Child
from towline.core.stances import Finished
from towline.core.tasklist import read_tasks, tick
from towline.core.ticket import Ticket
from towline.effects.context import Context
from towline.effects.site import Site
from towline.forge.protocol import Gone
from towline.store import tickets


async def read_children(site: Site, master: int, listing: str) -> tuple[Child, ...]:
    listed = {task.key: Child(task.key, task.after, task.ticked) for task in read_tasks(listing, site.name)}
    attached = {key: Child(key, listed=False) for key in await site.forge.sub_issues(master) if key not in listed}
    members = await _complete(site, [*listed.values(), *attached.values()])
    outside = {key for child in members for key in child.after} - listed.keys() - attached.keys()
    return (*members, *await _complete(site, [Child(key, member=False) for key in sorted(outside)]))


async def master_of(site: Site, ticket: Ticket) -> int | None:
    """The batch that claimed the ticket, for as long as that batch is under way and lists it."""
    master = await site.database.read(tickets.get, site.key(ticket.origin.master)) if ticket.origin.master else None
    is_listed = master and master.is_live and any(line.name == f"#{ticket.number}" for line in master.children)
    return ticket.origin.master if is_listed else None


async def _complete(site: Site, children: list[Child]) -> list[Child]:
    stored = await site.database.read(tickets.get_many, [child.key for child in children])
    return await asyncio.gather(*(_complete_one(site, child, stored.get(child.key)) for child in children))


async def _complete_one(site: Site, child: Child, ticket: Ticket | None) -> Child:
    repo, _, number = child.key.rpartition("#")
    if repo != site.name or child.ticked:
        return child
    ticket = ticket or Ticket(repo, int(number), born=0)
    succeeded = isinstance(ticket.stance, Finished) and ticket.stance.ending in ("merged", "completed")
    reason = ticket.reason if ticket.needs_person or not ticket.is_live else "in progress"
    child = replace(child, status=ticket.status, reason=reason, title=ticket.brief.title)
    if not succeeded:
        child = replace(child, master=await master_of(site, ticket))
    if succeeded or ticket.is_taken_up:
        return replace(child, succeeded=succeeded, taken_up=ticket.is_taken_up, adopted=True)
    try:
        issue = await site.forge.issue(ticket.number)
        blockers = await site.forge.blocked_by(ticket.number) if issue.open and child.member else []
    except Gone:
        return replace(child, problem="there is no such issue")
    issue = replace(issue, author=(await site.with_permissions([issue.author]))[issue.author])
    return replace(
        child,
        title=issue.title,
        open=issue.open,
        after=tuple(dict.fromkeys([*child.after, *blockers])),
        adopted=not starting.is_from_stranger(ticket, issue, site.policy),
        problem="it is a pull request, not an issue" if issue.is_pull and child.member else "",
    )


async def tick_boxes(context: Context, errand: TickBoxes) -> None:
    forge, number = context.site.forge, context.ticket.number
    body = (await forge.issue(number)).body
    if (ticked := tick(body, context.site.name, errand.keys)) != body:
        await forge.edit_issue(number, ticked)
