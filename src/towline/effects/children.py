"""Reads a batch's children, and performs its errands."""

import asyncio
from dataclasses import replace

from towline.core import once, starting, world
from towline.core.effects import TickBoxes
from towline.core.events import Child, Observed
from towline.core.labels import MASTER
from towline.core.records import Progress
from towline.core.stances import Finished
from towline.core.tasklist import Task, read_tasks, tick
from towline.core.ticket import Ticket
from towline.effects.context import Context
from towline.effects.site import Site
from towline.errors import Refusal
from towline.forge.protocol import Gone
from towline.store import outbox, tickets

A_BATCH = "it is a batch itself, and counts as done once it is closed"


async def with_batch(site: Site, ticket: Ticket, seen: Observed) -> Observed:
    """Adds a master's children, or how a child stands in its batch."""
    if ticket.job == "batch" and ticket.is_live:
        listing = seen.issue.body if world.follows_edits(ticket, seen, site.policy) else ticket.brief.body
        try:
            tasks = await asyncio.to_thread(read_tasks, listing, site.name)
        except Refusal as refusal:
            seen = replace(seen, children=str(refusal))
        else:
            seen = replace(seen, children=await _read_children(site, ticket, tasks))
    if ticket.origin.master is not None:
        line = await _line_of(site, ticket)
        seen = replace(seen, batch_is_over=line is None, batch_holds=line is not None and line.state == "held")
    return seen


async def _line_of(site: Site, ticket: Ticket) -> Progress | None:
    """In the batch that claimed the ticket, for as long as that batch is under way and lists it."""
    master = await site.database.read(tickets.get, site.key(ticket.origin.master)) if ticket.origin.master else None
    lines = master.children if master and master.is_live else ()
    return next((line for line in lines if line.name == f"#{ticket.number}"), None)


async def _read_children(site: Site, master: Ticket, tasks: tuple[Task, ...]) -> tuple[Child, ...]:
    listed = {task.key: Child(task.key, task.after, task.ticked) for task in tasks}
    attached = {
        key: Child(key, listed=False) for key in await site.forge.sub_issues(master.number) if key not in listed
    }
    members = await _complete(site, master, [*listed.values(), *attached.values()])
    outside = {key for child in members for key in child.after} - listed.keys() - attached.keys()
    return (*members, *await _complete(site, master, [Child(key, member=False) for key in sorted(outside)]))


async def _complete(site: Site, master: Ticket, children: list[Child]) -> list[Child]:
    if not children:
        return []
    stored = await site.database.read(tickets.get_many, [child.key for child in children if not child.ticked])
    is_busy = await site.database.read(outbox.has_any, [site.name], master.key)
    return await asyncio.gather(
        *(_complete_one(site, master, child, stored.get(child.key), master_is_busy=is_busy) for child in children)
    )


async def _complete_one(
    site: Site, master: Ticket, child: Child, ticket: Ticket | None, *, master_is_busy: bool
) -> Child:
    repo, _, number = child.key.rpartition("#")
    if repo != site.name or child.ticked:
        return child
    ticket = ticket or Ticket(repo, int(number), born=0)
    reason = ticket.reason if ticket.needs_person or not ticket.is_live else "in progress"
    child = replace(child, status=ticket.status, reason=reason, title=ticket.brief.title, master=ticket.origin.master)
    if child.master not in (None, master.number) and await _line_of(site, ticket) is None:
        child = replace(child, master=None)
    if ticket.job == "batch" and ticket.is_live and child.member:
        return replace(child, problem=A_BATCH)
    # What merged before this batch claimed it may have been reopened since.
    if (
        child.master == master.number
        and isinstance(ticket.stance, Finished)
        and ticket.stance.ending in ("merged", "completed")
    ):
        return replace(child, succeeded=True)
    if ticket.is_taken_up:
        return replace(child, taken_up=True, adopted=True)
    if master_is_busy and child.master is None and once.child_started(child.key) in master.once:
        # It is about to be read and started. Reading it here too would make a batch's requests grow with its square.
        titles = (line.title for line in master.children if line.name == f"#{number}")
        return replace(child, title=next(titles, ""), adopted=True)
    return await _from_the_forge(site, child, ticket)


async def _from_the_forge(site: Site, child: Child, ticket: Ticket) -> Child:
    try:
        issue = await site.forge.issue(ticket.number)
        blockers = await site.forge.blocked_by(ticket.number) if issue.open and child.member else []
    except Gone:
        return replace(child, problem="there is no such issue")
    issue = replace(issue, author=(await site.with_permissions([issue.author]))[issue.author])
    problem = ""
    if child.member and issue.is_pull:
        problem = "it is a pull request, not an issue"
    elif child.member and issue.open and any(label.name == MASTER for label in issue.labels):
        problem = A_BATCH
    return replace(
        child,
        title=issue.title,
        open=issue.open,
        after=tuple(dict.fromkeys([*child.after, *blockers])),
        adopted=once.ADOPTED in ticket.once or not starting.is_from_stranger(ticket, issue, site.policy),
        problem=problem,
    )


async def tick_boxes(context: Context, errand: TickBoxes) -> None:
    forge, number = context.site.forge, context.ticket.number
    body = (await forge.issue(number)).body
    if (ticked := tick(body, context.site.name, errand.keys)) != body:
        await forge.edit_issue(number, ticked)
