"""A recurring task: it files an issue, exactly once, and hands it to a ticket."""

import time
from collections.abc import Awaitable, Callable
from uuid import uuid4

from towline import messages
from towline.core.events import Assigned
from towline.core.records import Origin
from towline.core.ticket import Ticket
from towline.effects.context import Context, Loop
from towline.effects.ensuring import ensure_issue
from towline.effects.observing import observe
from towline.effects.site import Site
from towline.engine.jobs import documentation
from towline.engine.jobs.memory import Filing, Memory
from towline.errors import Problem
from towline.forge.protocol import Gone
from towline.settings.model import TaskSettings
from towline.store import tickets


async def run_task(
    loop: Loop, site: Site, task: TaskSettings, memory: Memory, remember: Callable[[], Awaitable[None]]
) -> str:
    """Returns what was done. `remember` saves the memory."""
    if memory.filing is None:
        last = await site.database.read(tickets.get, site.key(memory.issue)) if memory.issue else None
        if last and last.is_live:
            return f"Skipped, as #{last.number} is unfinished"
        memory.filing = await _draw_up(site, task, memory, last)
        if memory.filing is None:
            return "No new commits, so nothing to do"
        await remember()
    filing = memory.filing
    # No issue has the number 0, so the intent to file can be kept under it until the issue has a ticket.
    context = Context(site, Ticket(site.name, 0, born=filing.at), 0, loop)
    number = await ensure_issue(context, filing.key, filing.title, filing.body)
    await _hand_over(loop, site, task, number)
    memory.filing, memory.issue = None, number
    await remember()
    await context.forget(filing.key)
    return f"Opened #{number}"


async def _draw_up(site: Site, task: TaskSettings, memory: Memory, last: Ticket | None) -> Filing | None:
    now, key, settings = time.time(), f"task-{uuid4().hex}", site.settings
    if task.name == documentation.NAME:
        documentation.note_outcome(memory, last)
        span = await documentation.uncovered(site, memory, now)
        if not span.commits:
            return None
        title = "Bring the documentation up to date"
        to_wiki = settings.work.wiki and _kind(task) == "wiki"
        body = messages.post(key, settings.signature, "task_docs", task=task, span=span, to_wiki=to_wiki)
    else:
        title, body = f"Recurring task: {task.name}", messages.post(key, settings.signature, "task", task=task)
    title = messages.plain(f"{title} ({time.strftime('%Y-%m-%d', time.gmtime(now))})")
    return Filing(key=key, title=title, body=body, at=int(now))


def _kind(task: TaskSettings) -> str:
    return "wiki" if task.name == documentation.NAME and "kind" not in task.model_fields_set else task.kind


async def _hand_over(loop: Loop, site: Site, task: TaskSettings, number: int) -> None:
    ticket = await site.database.read(tickets.get, site.key(number)) or Ticket(site.name, number, born=0)
    # The ticket may have run to its end since a crash, and must not then start again.
    if ticket.origin.task and ticket.round:
        return
    try:
        seen = await observe(site, ticket)
    except Gone:
        return
    decision = await loop.apply(site, number, Assigned(seen, Origin(trusted=True, task=task.name), kind=_kind(task)))
    if decision.refusal:
        raise Problem(f"#{number} cannot start yet: {decision.refusal}")
