"""Runs the repository's own commands in the sandbox, and makes throw-away copies to run them in."""

import os
import shlex
import tempfile
import textwrap
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from towline.core.proof import CheckRun
from towline.sandbox import Job, Mount, Sandbox
from towline.settings.model import WorkSettings
from towline.text import secrets
from towline.workspace import disk, products
from towline.workspace.checkout import Checkout, History
from towline.workspace.extras import Extras
from towline.workspace.mirror import Mirror
from towline.workspace.runs import Run, read_run
from towline.workspace.state import State


@dataclass(frozen=True)
class Bench:
    path: Path
    mirror: Mirror
    sandbox: Sandbox
    work: WorkSettings
    cache: Path | None
    log: Callable[[str], None]

    def labelled(self, label: str) -> "Bench":
        """Runs that go on side by side share one log."""
        return replace(self, log=lambda text: self.log(textwrap.indent(text, f"[{label}] ")))

    def extras(self, state: State | None) -> Extras:
        return Extras(self.mirror, self.mirror.remote, state.trusted if state else None)

    async def run(self, argv: Sequence[str], tree: Path, *, ci: bool = False) -> Run:
        command = secrets.scrub(shlex.join(argv))
        self.log(f"$ {command}")
        mounts = [Mount(path) for path in self.mirror.readable]
        env = {"CI": "true"} if ci else {}
        job = Job(
            argv, workspace=tree, cache=self.cache, mounts=mounts, env=env, merge_output=True, keep_pip_installs=True
        )
        done = await self.sandbox.run(job, timeout=self.work.timeout_seconds)
        run = await read_run(command, done, self.sandbox.workspace_inside(tree))
        if run.excerpt:
            self.log(run.excerpt)
        self.log(f"{command} {'passed' if run.passed else 'failed'} in {run.seconds:.1f} s")
        return run

    async def set_up(self, tree: Path) -> CheckRun | None:
        """The command that failed, if one did."""
        for argv in self.work.setup:
            if not (run := await self.run(argv, tree)).passed:
                return CheckRun(run.command, "failed", run.seconds, run.excerpt)
        return None

    async def fingerprint(self, state: State, treeish: str) -> str:
        return await products.fingerprint(self.mirror.repository, state.start, treeish, self.work.setup)

    def shelf(self, fingerprint: str) -> Path | None:
        """None when unconfined: with no fixed path, an installation would still point at the folder it was made in."""
        return self.path / "products" / fingerprint if self.sandbox.confined else None

    async def equip(self, copy: Checkout, treeish: str, state: State | None, base: str | None) -> CheckRun | None:
        """Gives a copy what set-up makes. With the change's `base` named, later copies may reuse that."""
        if not self.work.setup:
            return None
        shelf = self.shelf(await self.fingerprint(state, treeish)) if state else None
        if shelf and shelf.exists():
            await products.install(shelf, copy)
            return None
        if failed := await self.set_up(copy.tree):
            return failed
        await copy.restore(treeish)
        if not (shelf and state and base):
            return None
        # What the change's code built must never pass for the base's, or its failures would be blamed on the base.
        if treeish == base or shelf.name != await self.fingerprint(state, base):
            await products.store(copy, treeish, shelf)
        return None

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """A folder that goes when the block ends or, after a crash, when the next one is made."""
        copies = self.path / "copies"
        copies.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=copies))
        descriptor = os.open(folder, os.O_RDONLY)
        disk.try_lock(descriptor)
        try:
            await self.sweep()
            yield folder
        finally:
            try:
                await disk.delete(folder)
            finally:
                os.close(descriptor)
            with suppress(OSError):
                copies.rmdir()

    async def sweep(self) -> None:
        """Deletes the copies that nobody is using."""
        for folder in list(self.path.glob("copies/*")):
            with suppress(FileNotFoundError):
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    if disk.try_lock(descriptor):
                        await disk.delete(folder)
                finally:
                    os.close(descriptor)

    @asynccontextmanager
    async def copy(self, commit: str, state: State | None) -> AsyncIterator[Checkout]:
        async with self.scratch() as folder:
            copy = Checkout(folder, self.mirror, self.extras(state), self.log)
            await copy.begin(History(commit, ignored=state.litter if state else ()))
            yield copy
