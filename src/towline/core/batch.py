"""A master issue that works through its children."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from towline.core import once, starting
from towline.core.effects import Assign, TickBoxes
from towline.core.events import Child, Observed
from towline.core.facts import Person
from towline.core.move import Move
from towline.core.records import ChildState, Progress
from towline.core.stances import Waiting
from towline.core.steps import Conclude, Rest

RECHECK_SECONDS = 300.0
STARTING = "starting"
Standing = tuple[ChildState, str]


def start(move: Move, seen: Observed, requester: Person) -> str | None:
    is_under_way = move.ticket.job == "batch" and isinstance(move.ticket.stance, Waiting)
    starting.take_up(move, seen, "batch", requester)
    if is_under_way:
        move.wants_look = True
        return f"This batch is under way, with the list as it reads now. {move.ticket.reason}."
    move.forget(*(name for name in move.ticket.once if name.startswith(once.BATCH)))
    move.wait("batch", "Reading the list of children")
    move.wants_look = True
    return None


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
    if move.ticket.step != Rest("batch") or not isinstance(move.ticket.stance, Waiting):
        return
    if seen.children is None:
        move.wants_look = True
    elif isinstance(seen.children, str):
        move.block(seen.children)
    else:
        _advance_children(move, seen.children)
        _tick_boxes(move, seen.children)
        _sum_up(move)


def _advance_children(move: Move, children: tuple[Child, ...]) -> None:
    repo, problems = move.ticket.repo, dict(_problems(move, children))
    _name_problems(move, problems)
    members = [child for child in children if child.member]
    settled = {child.key for child in children if _is_settled(child)}
    skipped = {child.key: child.after for child in members if child.key in settled and not child.succeeded}
    on_their_way = {line.name for line in move.ticket.children if line.note == STARTING}
    lines = []
    for child in members:
        name = _short(child.key, repo)
        if child.key in settled:
            standing: Standing = "done", "merged" if child.succeeded else "skipped: ticked or closed"
        elif child.key in problems:
            standing = "stuck", problems[child.key]
        else:
            awaited = [_short(key, repo) for key in _through(child.after, skipped) if key not in settled]
            starts = not awaited and _is_due(move, child, is_on_its_way=name in on_their_way)
            _hand_over(move, child, start=starts)
            standing = _standing(child, awaited, starts=starts)
        lines.append(Progress(name, child.title, *standing))
    move.ticket.children = tuple(lines)


def _name_problems(move: Move, problems: dict[str, str]) -> None:
    news = [(key, why) for key, why in problems.items() if move.first_time(once.child_problem(key, why))]
    if items := tuple(f"{_short(key, move.ticket.repo)}: {why}" for key, why in news):
        move.notify("I cannot start these, or what comes after them:", items=items)


def _tick_boxes(move: Move, children: tuple[Child, ...]) -> None:
    unticked = (
        child.key for child in children if child.member and child.succeeded and child.listed and not child.ticked
    )
    if keys := tuple(key for key in unticked if move.first_time(once.child_ticked(key))):
        move.send(TickBoxes(keys))


def _through(after: tuple[str, ...], skipped: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    """To come after a child that was skipped is to come after whatever that one did."""
    found, left = dict.fromkeys(after), list(after)
    while left:
        further = [key for key in skipped.get(left.pop(), ()) if key not in found]
        found |= dict.fromkeys(further)
        left += further
    return tuple(found)


def _is_due(move: Move, child: Child, *, is_on_its_way: bool) -> bool:
    if not child.adopted or child.taken_up or child.status == "closed":
        return False
    # A child that ended stays so. One that was reopened or triaged since waits for its turn again, and refuses `/run`.
    is_back = child.status != "finished" and not is_on_its_way
    return move.first_time(once.child_started(child.key)) or is_back


def _hand_over(move: Move, child: Child, *, start: bool) -> None:
    claims = child.master is None and child.open and move.first_time(once.child_claimed(child.key))
    if start or claims:
        move.send(Assign(int(child.key.rpartition("#")[2]), move.ticket.brief.requester, start))


def _standing(child: Child, awaited: list[str], *, starts: bool) -> Standing:
    if child.taken_up or (child.status in ("finished", "closed") and not starts and not awaited):
        is_stuck = child.status in ("blocked", "failed", "watching", "finished", "closed")
        return "stuck" if is_stuck else "active", child.reason
    notes = [f"after {', '.join(awaited)}"] if awaited else []
    notes += [] if child.adopted else ["a stranger's issue: waiting for a maintainer's `/run` on it"]
    if notes:
        return "held" if awaited else "stuck", "; ".join(notes)
    return "active", STARTING


def _sum_up(move: Move) -> None:
    lines = move.ticket.children
    left = [line for line in lines if line.state != "done"]
    if not lines:
        move.block("The batch has no children. List them as `- [ ] #12`, or add sub-issues")
    elif not left:
        move.start(Conclude("completed", f"All {len(lines)} children are done"))
    else:
        _wait_for(move, left)


def _wait_for(move: Move, left: list[Progress]) -> None:
    ticket = move.ticket
    is_stuck = all(line.state != "active" for line in left)
    if is_stuck and move.first_time(once.children_left(line.name for line in left)):
        move.notify("The batch can go no further. Left:", items=tuple(f"{line.name}: {line.note}" for line in left))
    awaited = ", ".join(line.name for line in left if line.state == ("stuck" if is_stuck else "active"))
    progress = f"{len(ticket.children) - len(left)} of {len(ticket.children)} done"
    reason = f"{progress}; waiting for {awaited or 'issues outside the batch'}"
    move.wait("batch", reason, on_person=is_stuck, until=ticket.wake_at or move.now + RECHECK_SECONDS)
