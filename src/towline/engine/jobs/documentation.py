"""The documentation pass: which commits it has yet to cover."""

import re
from dataclasses import dataclass

from towline.core.stances import Finished
from towline.core.ticket import Ticket
from towline.effects.context import missing_branch
from towline.effects.site import Site
from towline.engine.jobs.memory import Mark, Memory

NAME = "docs"
FIRST_PASS_SECONDS = 7 * 86400
MOST_LISTED = 100


@dataclass(frozen=True)
class Commit:
    id: str
    parents: str
    email: str
    subject: str


@dataclass(frozen=True)
class Span:
    commits: list[Commit]
    """Newest first, and no more than `MOST_LISTED`."""
    is_cut: bool
    range: str
    """As `git log` takes it."""


def note_outcome(memory: Memory, last: Ticket | None) -> None:
    """The marker advances only on success, which includes finding that nothing needed changing."""
    succeeded = last and isinstance(last.stance, Finished) and last.stance.ending in ("merged", "completed")
    if last and succeeded and memory.covering:
        memory.covered, memory.covering = memory.covering, None
        merged = None if last.work.wiki else last.publication
        changes = merged.proof.changes if merged else ()
        memory.own_pull = merged.pull if merged else None
        memory.own_paths = frozenset(path for change in changes for path in (change.path, change.old_path) if path)


async def uncovered(site: Site, memory: Memory, now: float) -> Span:
    """Also notes how far the next pass goes."""
    branch = site.settings.work.base or site.repository.default_branch
    if not (tip := (await site.mirror.fetch(f"refs/heads/{branch}")).get(f"refs/heads/{branch}")):
        raise missing_branch(branch)
    repository = site.mirror.repository
    covered = memory.covered = memory.covered or Mark(commit=None, at=now - FIRST_PASS_SECONDS)
    if covered.commit and await repository.contains(tip, covered.commit):
        span = [f"{covered.commit}..{tip}"]
    else:
        span = [f"--max-age={int(covered.at)}", tip]
    log = await repository.git("log", "--first-parent", "-z", "--format=%H%x00%P%x00%ae%x00%s", *span, "--")
    fields = iter(log.out.decode(errors="replace").split("\0")[:-1])
    commits: list[Commit] = []
    for commit in map(Commit, fields, fields, fields, fields):
        if len(commits) <= MOST_LISTED and not await _is_own(site, memory, commit):
            commits.append(commit)
    if commits:
        memory.covering = Mark(commit=tip, at=now)
    else:
        memory.covered, memory.covering = Mark(commit=tip, at=now), None
    return Span(commits[:MOST_LISTED], len(commits) > MOST_LISTED, " ".join(span))


async def _is_own(site: Site, memory: Memory, commit: Commit) -> bool:
    """A squash or a merge names the pull request, and a rebase keeps our name. Either may be true of other work."""
    looks_ours = re.search(rf"#{memory.own_pull}\b", commit.subject) or f"<{commit.email}>" in site.author
    if not (memory.own_pull and looks_ours and commit.parents):
        return False
    changed = await site.mirror.repository.differences(commit.parents.split()[0], commit.id)
    return {entry.path for entry in changed} <= memory.own_paths
