"""Runs the checks on a commit, in a fresh copy that holds nothing but that commit and what set-up makes."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from towline.core.proof import CheckRun
from towline.text import secrets
from towline.workspace import disk, junit
from towline.workspace.bench import Bench
from towline.workspace.checkout import Checkout
from towline.workspace.programs import printable
from towline.workspace.runs import Run
from towline.workspace.state import State

REMEMBERED_BASES = 20
Runs = dict[tuple[str, ...], Run]


class SetUpFailed(Exception):
    def __init__(self, run: CheckRun) -> None:
        self.run = run


async def _once(bench: Bench, argv: Sequence[str], copy: Checkout, commit: str) -> Run:
    # The file system's clock is coarser than the process's, and reports are dated by it.
    started = copy.index.with_name("started")
    started.touch()
    run = await bench.run(argv, copy.tree, ci=True)
    changed, untracked = await copy.survey()
    tests = await asyncio.to_thread(junit.collect, copy.tree, untracked, started.stat().st_mtime_ns)
    if not changed:
        return replace(run, tests=tests)
    await copy.restore(commit)
    names = sorted({secrets.scrub(printable(path)) for path in changed})
    note = f"The command changed tracked files, so it has not passed: {', '.join(names[:20])}"
    bench.log(note)
    return replace(run, tests=tests, passed=False, rewrote=names, excerpt=f"{run.excerpt}\n{note}".strip())


class Checks:
    def __init__(self, bench: Bench, state: State, base: str) -> None:
        self.bench, self.base, self._state = bench, base, state
        self._one_at_a_time = asyncio.Lock()
        self.base_runs: Runs | None = None
        """Known once they were needed. Empty if the base cannot be set up."""

    async def on(
        self, commit: str, commands: Sequence[tuple[str, ...]], *, retry: bool = True, label: str = ""
    ) -> Runs:
        """`label` tells the log's reader what is tried, if that is not the change itself."""
        bench = self.bench.labelled(label) if label else self.bench
        async with bench.copy(commit, self._state) as copy:
            if failed := await bench.equip(copy, commit, self._state, self.base):
                raise SetUpFailed(failed)
            runs = {}
            for argv in commands:
                runs[argv] = run = await _once(bench, argv, copy, commit)
                # A time-out is too dear to repeat, and a second run proves nothing about files that the first rewrote.
                if retry and not (run.passed or run.ended or run.rewrote):
                    again = await _once(bench, argv, copy, commit)
                    if again.passed:
                        runs[argv] = replace(again, flaky=True, excerpt=run.excerpt)
            return runs

    async def on_base(self) -> Runs:
        """Shared by all tickets on this base commit."""
        async with self._one_at_a_time:
            if self.base_runs is None:
                self.base_runs = await self._recall_or_run_base()
            return self.base_runs

    async def _recall_or_run_base(self) -> Runs:
        work = self.bench.work
        key = hashlib.sha256(ascii((self.base, work.setup, work.checks)).encode()).hexdigest()
        memory = self.bench.mirror.repository.path / "checked" / key
        if memory.exists():
            return {tuple(argv): Run(**run) for argv, run in await asyncio.to_thread(json.loads, memory.read_bytes())}
        try:
            runs = await self.on(self.base, work.checks, label=f"the base, {self.base[:7]}")
        except SetUpFailed:
            return {}
        if not any(run.ended for run in runs.values()):
            text = await asyncio.to_thread(lambda: json.dumps([(argv, asdict(run)) for argv, run in runs.items()]))
            disk.write(memory, text)
            for old in sorted(memory.parent.iterdir(), key=lambda file: file.stat().st_mtime)[:-REMEMBERED_BASES]:
                old.unlink()
        return runs

    async def fails_on_base(self, argv: tuple[str, ...], run: Run) -> bool:
        return not run.ended and (base := (await self.on_base()).get(argv)) is not None and run.fails_like(base)

    async def judge(self, argv: tuple[str, ...], run: Run) -> CheckRun:
        if run.passed:
            return CheckRun(run.command, "flaky" if run.flaky else "passed", run.seconds, run.excerpt)
        on_base = await self.fails_on_base(argv, run)
        return CheckRun(run.command, "fails_on_base" if on_base else "failed", run.seconds, run.excerpt)
