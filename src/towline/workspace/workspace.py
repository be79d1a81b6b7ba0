"""One ticket's working tree, from the first checkout to the push."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from towline.core.proof import CheckRun, Proof
from towline.errors import Refusal
from towline.overlapping import side_by_side
from towline.sandbox import Sandbox
from towline.settings.model import WorkSettings
from towline.workspace import diff, disk, proving, weakening
from towline.workspace.bench import Bench
from towline.workspace.draft import STATE_FILE, Draft
from towline.workspace.mirror import Mirror
from towline.workspace.programs import printable
from towline.workspace.state import State

# The state goes first, so that a half-deleted workspace counts as none.
_CONTENTS = (STATE_FILE, "tree", "index*", "ignored", "products", "scratch-*", ".draft-*")


class Workspace:
    """Holds no state of its own: all of that is under `path`. Every call is safe to repeat after a crash."""

    def __init__(
        self,
        path: Path,
        mirror: Mirror,
        sandbox: Sandbox,
        work: WorkSettings,
        cache: Path | None,
        author: str,
        log: Callable[[str], None],
    ) -> None:
        self.path = path.absolute()
        self.tree = self.path / "tree"
        self._bench = Bench(self.path, mirror, sandbox, work, cache, log)
        self._mirror, self._work, self._author = mirror, work, author

    @property
    def exists(self) -> bool:
        return (self.path / STATE_FILE).exists() and disk.is_folder(self.path, self.tree.name)

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Draft]:
        if not self.exists:
            raise Refusal("The ticket's workspace is missing. Start over with `/run --reset`.")
        async with disk.locked(self.path):
            draft = Draft(self._bench, State.load(self.path / STATE_FILE), self._author)
            await draft.recover()
            yield draft

    async def create(self, commit: str, branch: str) -> None:
        """Call this before each agent run: on a workspace that exists, it only clears up after a crash."""
        if self.exists:
            async with self._open():
                return
        async with disk.locked(self.path):
            if not self.exists:
                await self._clear()
                state = State(branch, commit, await self._trusted(commit, branch), [commit])
                await Draft(self._bench, state, self._author).begin()

    async def _trusted(self, commit: str, branch: str) -> str | None:
        """The commit, if it is the tip of a base. A ticket's or a pull request's branch may name any server."""
        refs = await self._mirror.refs()
        bases = {
            ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/") and refs[ref] == commit
        }
        return commit if any(base != branch and not base.startswith("towline/") for base in bases) else None

    async def set_up(self) -> CheckRun | None:
        """Runs `work.setup`, unless it has succeeded with these manifests. Returns the command that failed."""
        if not self._work.setup:
            return None
        async with self._open() as draft:
            tree = await draft.tree()
            # A manifest with conflict markers cannot be installed, and the agent is about to resolve them.
            return None if await draft.marked(tree) else await draft.set_up(tree)

    async def merge(self, commit: str, message: str) -> tuple[str, ...]:
        """Brings a commit in under the uncommitted work. Returns the paths whose conflicts are not yet resolved."""
        async with self._open() as draft:
            draft.state.trusted = await self._trusted(commit, draft.state.branch) or draft.state.trusted
            return tuple(map(printable, await draft.merge(commit, message)))

    async def revert_to(self, commit: str) -> None:
        """Makes the files equal to that commit's. The history stays, so the next push needs no force."""
        async with self._open() as draft:
            draft.state.trusted = await self._trusted(commit, draft.state.branch) or draft.state.trusted
            await draft.revert_to(commit)

    async def verify(self, base: str, remote: str | None, message: str) -> Proof:
        """`base` is the tip of the base branch and `remote` that of the ticket's branch, both already fetched."""
        repository = self._mirror.repository
        async with self._open() as draft:
            draft.state.trusted = base
            await draft.notice_push(remote)
            fork = await repository.fork_point(base, *draft.state.parents)
            tree, failed = await self._finish(draft, fork)
            edits = await diff.measure(repository, fork, tree)
            await asyncio.to_thread(diff.refuse_secrets, edits)
            commit = await draft.commit(tree, message)
        proof, weakened, new_ci_paths = await side_by_side(
            self._check(Proof(commit, fork, tuple(edit.change for edit in edits)), draft.state, edits, failed),
            weakening.find(repository, fork, edits, self._work),
            diff.new_ci_paths(repository, edits, tree, [base, remote]),
        )
        return replace(proof, weakened=weakened, new_ci_paths=new_ci_paths)

    async def _check(self, proof: Proof, state: State, edits: list[diff.Edit], failed: CheckRun | None) -> Proof:
        if failed:
            return replace(proof, checks=(failed,))
        return await proving.run_checks(self._bench, state, proof, edits) if edits and self._work.checks else proof

    async def _finish(self, draft: Draft, fork: str) -> tuple[str, CheckRun | None]:
        """The formatted tree, and what stands in the way of checking it."""
        tree, unchanged = await side_by_side(draft.tree(), self._mirror.repository.tree_of(fork))
        if marked := await draft.marked(tree):
            names = ", ".join(map(printable, marked[:50]))
            return tree, CheckRun("conflict markers", "failed", output=f"Conflict markers are left in {names}.")
        if draft.state.conflicts:
            draft.state.forget_conflicts()
            await draft.show()
            draft.save()
        # A formatter must not make a change where the agent made none.
        if tree == unchanged or not await draft.differs(tree):
            return tree, None
        if failed := await draft.set_up(tree):
            return tree, failed
        return await draft.format(tree), None

    async def push(self, commit: str, branch: str) -> bool:
        """Never forces. False if the remote branch holds commits that `commit` lacks."""
        if not self.exists:
            return await self._send(commit, branch, None)
        # Under the lock, so that a push that outlived a killed daemon ends before its repeat begins.
        async with self._open() as draft:
            draft.state.offered = commit
            draft.save()
            if pushed := await self._send(commit, branch, draft.state):
                await draft.published(commit)
            return pushed

    async def _send(self, commit: str, branch: str, state: State | None) -> bool:
        await self._bench.extras(state).upload(commit)
        return await self._mirror.remote.push(self._mirror.repository, commit, branch)

    async def has_unpushed_work(self) -> bool:
        if not self.exists:
            return False
        async with self._open() as draft:
            return await draft.has_unpushed_work()

    async def keep(self) -> str | None:
        """Saves unpushed work, if there is any, as a commit under the mirror's `refs/kept/`."""
        if not self.exists:
            return None
        async with self._open() as draft:
            return await draft.keep()

    async def remove(self) -> None:
        if self.path.exists():
            async with disk.locked(self.path):
                await self._clear()
                await self._bench.sweep()
                # Whatever else lives in the folder is not the workspace's.
                for folder in (self.path / "copies", self.path):
                    with suppress(OSError):
                        folder.rmdir()

    async def _clear(self) -> None:
        for path in [path for pattern in _CONTENTS for path in self.path.glob(pattern)]:
            await disk.delete(path)

    @asynccontextmanager
    async def copy(self, commit: str, set_up: bool) -> AsyncIterator[Path]:
        """A throw-away checkout of any commit in the mirror. If set-up fails there, it comes without."""
        state = State.load(self.path / STATE_FILE) if self.exists else None
        async with self._bench.copy(commit, state) as copy:
            if set_up:
                # The commit may be a stranger's, so nothing made from it is kept.
                await self._bench.equip(copy, commit, state, base=None)
            yield copy.tree
