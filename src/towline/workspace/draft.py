"""The agent's folder and its history, for as long as the workspace's lock is held."""

from pathlib import Path

from towline.core.proof import CheckRun
from towline.workspace import disk, merging, products
from towline.workspace.bench import Bench
from towline.workspace.checkout import Checkout, History
from towline.workspace.commits import Committer
from towline.workspace.state import State

STATE_FILE = "state.json"


class Draft:
    def __init__(self, bench: Bench, state: State, author: str) -> None:
        self.state = state
        self._bench, self._author = bench, author
        self._repository = bench.mirror.repository
        self._signer = Committer(self._repository, author, bench.work.sign_off, bench.work.signing_key)

    @property
    def _checkout(self) -> Checkout:
        bench = self._bench
        return Checkout(bench.path, bench.mirror, bench.extras(self.state), bench.log)

    def save(self) -> None:
        self.state.save(self._bench.path / STATE_FILE)

    async def begin(self) -> None:
        await self._checkout.begin(self._history())
        self.save()

    async def recover(self) -> None:
        """Finishes or undoes whatever a crash or a cancellation interrupted."""
        Path(f"{self._checkout.index}.lock").unlink(missing_ok=True)
        if self.state.due:
            for scratch in list(self._bench.path.glob("scratch-*")):
                await disk.delete(scratch)
            # Taking everything into the index lets the switch remove it, and loses nothing for good.
            found = await self._checkout.snapshot(self.state.litter, bounded=False)
            if found != self.state.due:
                self._repository.keep(await self._unsigned(found, "Interrupted work"))
            await self._become(self.state.due)

    def _history(self) -> History:
        state = self.state
        return History(state.parents[0], state.branch, state.parents[1:], self._author, state.litter)

    def _promise(self, tree: str | None) -> None:
        self.state.due = tree
        self.save()

    async def _become(self, tree: str) -> None:
        self._promise(tree)
        await self._checkout.switch(tree)
        await self.show()
        self._promise(None)

    async def show(self) -> None:
        """Lets the agent's git see the parent as HEAD and the rest as uncommitted work, or as a merge under way."""
        state = self.state
        staged = state.parents[0] if len(state.parents) == 1 else None
        await self._checkout.show(self._history(), staged=staged, unmerged=state.unmerged)

    async def tree(self) -> str:
        return await self._checkout.snapshot(self.state.litter)

    async def differs(self, tree: str) -> bool:
        """Whether a snapshot of this tree would be a new commit."""
        return len(self.state.parents) > 1 or tree != await self._repository.tree_of(self.state.parents[0])

    async def _unsigned(self, tree: str, message: str) -> str:
        return await Committer(self._repository, self._author).commit(tree, self.state.parents, message)

    async def commit(self, tree: str, message: str) -> str:
        if not await self.differs(tree):
            return self.state.parents[0]
        # A retry after the operator added a key or changed the author must not return the commit that was refused.
        key = f"{tree} {self._author} {self._signer.sign_off} {self._signer.key}"
        if key not in self.state.snapshots:
            self.state.snapshots[key] = await self._signer.commit(tree, self.state.parents, message)
            self._repository.keep(self.state.snapshots[key])
            self.save()
        return self.state.snapshots[key]

    async def keep(self) -> str | None:
        """Needs no signing key and obeys no limit, because the folder may be about to go."""
        tree = await self._checkout.snapshot(self.state.litter, bounded=False)
        if not await self.differs(tree):
            return self.state.parents[0] if self.state.own_merge else None
        if made := [commit for key, commit in self.state.snapshots.items() if key.startswith(tree)]:
            return made[-1]
        self.state.snapshots[tree] = await self._unsigned(tree, "Unfinished work")
        self._repository.keep(self.state.snapshots[tree])
        self.save()
        return self.state.snapshots[tree]

    async def has_unpushed_work(self) -> bool:
        return self.state.own_merge or await self.differs(
            await self._checkout.snapshot(self.state.litter, bounded=False)
        )

    async def published(self, commit: str) -> None:
        if commit in self.state.snapshots.values() or self.state.parents == [commit]:
            self.state.continue_from([commit])
            self.state.forget_conflicts()
            await self.show()
            self.save()

    async def notice_push(self, remote: str | None) -> None:
        """A push can arrive although its reply, or the daemon, is lost."""
        if remote and self.state.offered and await self._repository.contains(remote, self.state.offered):
            await self.published(self.state.offered)

    async def marked(self, tree: str) -> list[str]:
        return await merging.still_marked(self._repository, tree, self.state.conflicts)

    async def merge(self, commit: str, message: str) -> list[str]:
        await self.notice_push(commit)
        state = self.state
        heads = await merging.heads(self._repository, state.parents, commit)
        if heads == state.parents and not state.conflicts:
            return []
        tree = await self.tree()
        marked = await self.marked(tree)
        if heads == state.parents:
            # Some conflicts leave no marker, so a repeat that finds the folder untouched gives the first answer.
            return state.conflicts if tree == state.conflicted_tree and commit in heads else marked

        has_work = await self.differs(tree)
        ours = await self._unsigned(tree, "Uncommitted work") if has_work else state.parents[0]
        merged = await merging.merge(self._repository, ours, commit)
        own_merge = False
        if len(state.parents) == 1 and len(heads) == 2 and not merged.conflicts:
            # Unverified work stays out of the merge commit, which no later snapshot can squash.
            bare = await merging.merge(self._repository, *heads) if has_work else merged
            if not bare.conflicts:
                heads, own_merge = [await self._signer.commit(bare.tree, heads, message)], True
                self._repository.keep(heads[0])
        state.continue_from(heads, own_merge=own_merge)
        state.conflicts = sorted({*marked, *merged.conflicts})
        state.unmerged, state.conflicted_tree = merged.unmerged, merged.tree
        await self._become(merged.tree)
        return state.conflicts

    async def revert_to(self, commit: str) -> None:
        await self.keep()
        # With `commit` among the parents, what the base gained meanwhile does not count as part of the change.
        heads = await merging.heads(self._repository, self.state.parents, commit)
        if heads != self.state.parents:
            self.state.continue_from(heads)
        self.state.forget_conflicts()
        await self._become(await self._repository.tree_of(commit))

    async def set_up(self, tree: str) -> CheckRun | None:
        """`tree` is what the folder holds, and holds again afterwards."""
        state, bench = self.state, self._bench
        if not bench.work.setup or (fingerprint := await bench.fingerprint(state, tree)) == state.prepared:
            return None
        self._promise(tree)
        if failed := await bench.set_up(self._checkout.tree):
            await self._discard_untracked()
        else:
            state.litter += await products.litter(self._checkout, state.litter)
            untouched = state.prepared is None and not await self.differs(tree)
            if untouched and (shelf := bench.shelf(fingerprint)):
                await products.store(self._checkout, tree, shelf)
            state.prepared = fingerprint
        await self._checkout.restore(tree)
        await self.show()
        self._promise(None)
        return failed

    async def format(self, tree: str) -> str:
        """A formatter's exit code is left aside: many fail to say that they rewrote a file, and the checks judge."""
        if not self._bench.work.format:
            return tree
        self._promise(tree)
        for argv in self._bench.work.format:
            await self._bench.run(argv, self._checkout.tree)
        await self._discard_untracked()
        tree = await self.tree()
        self._promise(None)
        return tree

    async def _discard_untracked(self) -> None:
        """Deletes what appeared since the last snapshot, short of ignored files and nested repositories."""
        for name in await self._checkout.untracked(self.state.litter):
            if not name.endswith("/") and disk.look(self._checkout.tree, name):
                await disk.delete(self._checkout.tree / name)
