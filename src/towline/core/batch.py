"""A master issue that works through its children."""

from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from math import inf

from towline.core import planning, starting, world
from towline.core.effects import Assign, Say, TickBoxes
from towline.core.events import Assigned, Child, Observed
from towline.core.facts import Person
from towline.core.move import Move
from towline.core.records import Progress
from towline.core.stances import Waiting
from towline.core.starting import ADOPTED
from towline.core.steps import Conclude, Rest, TheIssue

RECHECK_SECONDS = 300.0


def start(move: Move, seen: Observed, requester: Person) -> str | None:
    is_under_way = move.ticket.job == "batch" and isinstance(move.ticket.stance, Waiting)
    starting.take_up(move, seen, "batch", requester)
    if is_under_way:
        move.wants_look = True
        return f"This batch is under way, with the list as it reads now. {move.ticket.reason}."
    move.ticket.once = frozenset(name for name in move.ticket.once if not name.startswith("batch:"))
    move.wait("batch", "Reading the list of children")
    move.wants_look = True
    return None


def adopt(move: Move, seen: Observed, requester: Person) -> str:
    """A stranger's child whose turn has not come keeps the text that its maintainer has read."""
    starting.take_up(move, seen, "change", requester)
    move.first_time(ADOPTED)
    move.wait("triage", f"Waiting for its turn in the batch #{move.ticket.origin.master}")
    return f"Adopted. {move.ticket.reason}."


def assigned(move: Move, event: Assigned) -> None:
    ticket, origin = move.ticket, event.origin
    trusted = ticket.origin.trusted if origin.trusted is None else origin.trusted
    ticket.origin = replace(origin, trusted=trusted, task=origin.task or ticket.origin.task)
    # A batch passes on its maintainer's request, but that maintainer may never have read a stranger's child.
    is_strangers = origin.master is not None and starting.is_from_stranger(ticket, event.observed.issue, move.policy)
    unread = is_strangers and ADOPTED not in ticket.once
    if (
        event.start
        and not ticket.is_taken_up
        and event.observed.issue.open
        and not unread
        and ticket.status != "closed"
    ):
        if ticket.status in ("running", "cancelling", "closing"):
            move.refusal = "its triage is still running"
        else:
            world.override_labels(move, event.observed, -inf)
            if is_strangers:
                planning.start_round(move, TheIssue())
            else:
                starting.start_change(move, event.observed, event.requester, event.kind)
            ticket.once -= {ADOPTED}
            move.wants_look = True


def _short(key: str, repo: str) -> str:
    return key.removeprefix(repo)


def _cycle(children: tuple[Child, ...]) -> list[str]:
    try:
        TopologicalSorter({child.key: child.after for child in children if not _is_settled(child)}).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _is_settled(child: Child) -> bool:
    return child.succeeded or child.ticked or (not child.open and not child.taken_up and not child.problem)


def _problems(move: Move, children: tuple[Child, ...]) -> Iterator[tuple[str, str]]:
    repo = move.ticket.repo
    if cycle := _cycle(children):
        path = " → ".join(_short(key, repo) for key in cycle)
        yield from ((key, f"it is in a cycle: {path}") for key in cycle)
    for child in children:
        if _is_settled(child):
            continue
        if not child.key.startswith(f"{repo}#"):
            yield child.key, "it is another repository's issue"
        elif child.problem:
            yield child.key, child.problem
        elif child.member and child.master not in (None, move.ticket.number):
            yield child.key, f"it belongs to the batch #{child.master} too"


def advance(move: Move, seen: Observed) -> None:
    ticket = move.ticket
    if ticket.step != Rest("batch") or not isinstance(ticket.stance, Waiting):
        return
    if seen.children is None:
        move.wants_look = True
        return
    if isinstance(seen.children, str):
        move.block(seen.children)
        return
    members = tuple(child for child in seen.children if child.member)
    problems = dict(_problems(move, seen.children))
    if news := [
        f"{_short(key, ticket.repo)}: {why}" for key, why in problems.items() if move.first_time(f"batch:{key}:{why}")
    ]:
        move.send(
            Say(
                ticket.number,
                "note",
                "I cannot start these, or what comes after them:",
                items=tuple(news),
                to=move.responsible,
            )
        )
    settled = {child.key for child in seen.children if _is_settled(child)}
    skipped = {child.key: child.after for child in members if child.key in settled and not child.succeeded}
    ticket.children = tuple(
        _advance_child(move, replace(child, after=_through(child.after, skipped)), settled, problems.get(child.key))
        for child in members
    )
    if done := tuple(
        c.key for c in members if c.succeeded and c.listed and not c.ticked and move.first_time(f"batch:tick:{c.key}")
    ):
        move.send(TickBoxes(done))
    _sum_up(move)


def _through(after: tuple[str, ...], skipped: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    """To come after a child that was skipped is to come after whatever that one did."""
    found, left = dict.fromkeys(after), list(after)
    while left:
        further = [key for key in skipped.get(left.pop(), ()) if key not in found]
        found |= dict.fromkeys(further)
        left += further
    return tuple(found)


def _advance_child(move: Move, child: Child, settled: set[str], problem: str | None) -> Progress:
    repo = move.ticket.repo
    line = Progress(_short(child.key, repo), child.title, "stuck", "")
    if child.key in settled:
        return replace(line, state="done", note="merged" if child.succeeded else "skipped: ticked or closed")
    if problem:
        return replace(line, note=problem)
    awaited = [_short(key, repo) for key in child.after if key not in settled]
    may_start = not awaited and child.adopted and not child.taken_up and child.status != "closed"
    starts = may_start and move.first_time(f"batch:start:{child.key}")
    claims = child.master is None and child.open and move.first_time(f"batch:claim:{child.key}")
    if starts or claims:
        move.send(Assign(int(child.key.rpartition("#")[2]), move.ticket.brief.requester, start=starts))
    if child.taken_up or (child.status in ("finished", "closed") and not starts and not awaited):
        is_stuck = child.status in ("blocked", "failed", "watching", "finished", "closed")
        return replace(line, state="stuck" if is_stuck else "active", note=child.reason)
    notes = [f"after {', '.join(awaited)}"] if awaited else []
    notes += [] if child.adopted else ["a stranger's issue: waiting for a maintainer's `/run` on it"]
    if notes:
        return replace(line, state="held" if awaited else "stuck", note="; ".join(notes))
    return replace(line, state="active", note="starting")


def _sum_up(move: Move) -> None:
    lines = move.ticket.children
    left = [line for line in lines if line.state != "done"]
    if not lines:
        move.block("The batch has no children. List them as `- [ ] #12`, or add sub-issues")
    elif not left:
        move.start(Conclude("completed", f"All {len(lines)} children are done"))
    else:
        is_stuck = all(line.state != "active" for line in left)
        items = tuple(f"{line.name}: {line.note}" for line in left)
        if is_stuck and move.first_time(f"batch:left:{' '.join(line.name for line in left)}"):
            move.send(
                Say(move.ticket.number, "note", "The batch can go no further. Left:", items=items, to=move.responsible)
            )
        waiting_for = ", ".join(line.name for line in left if line.state == ("stuck" if is_stuck else "active"))
        reason = (
            f"{len(lines) - len(left)} of {len(lines)} done; waiting for {waiting_for or 'issues outside the batch'}"
        )
        wake_at = move.ticket.wake_at or move.now + RECHECK_SECONDS
        move.wait("batch", reason, on_person=is_stuck, until=wake_at)
