"""Runs the set-up and the checks on the base, as a ticket would, before any model is paid."""

import shlex
from collections.abc import AsyncIterator
from pathlib import Path

from towline.operations.setup.findings import Finding
from towline.sandbox import Sandbox
from towline.settings.model import WorkSettings
from towline.text.shorten import excerpt
from towline.workspace import Mirror
from towline.workspace.bench import Bench
from towline.workspace.checks import Checks, SetUpFailed
from towline.workspace.state import State

SHOWN_BYTES = 2000
_REMEDY = (
    "Correct {} in towline.toml. What it needs from this machine goes under [sandbox]: "
    "paths in read, variables in env, private hosts in hosts."
)


async def on_the_base(
    folder: Path, mirror: Mirror, sandbox: Sandbox, work: WorkSettings, base: str
) -> AsyncIterator[Finding]:
    commit = (await mirror.fetch(ref := f"refs/heads/{base}"))[ref]
    place = f"on {base} ({commit[:7]})"
    bench = Bench(folder / "trial", mirror, sandbox, work, folder / "cache", lambda _line: None)
    try:
        runs = await Checks(bench, State(base, commit, commit, [commit]), commit).on(commit, work.checks)
    except SetUpFailed as failed:
        detail = f"{failed.run.command} fails {place}\n{excerpt(failed.run.output, SHOWN_BYTES)}"
        yield Finding("set-up", "failed", detail, _REMEDY.format("work.setup"))
        return
    if work.setup:
        yield Finding("set-up", "ok", f"{'; '.join(map(shlex.join, work.setup))} works {place}")
    for run in runs.values():
        output = excerpt(run.excerpt, SHOWN_BYTES)
        if not run.passed:
            yield Finding("check", "failed", f"{run.command} fails {place}\n{output}", _REMEDY.format("work.checks"))
        elif run.flaky:
            detail = f"{run.command} failed {place}, and then passed\n{output}"
            yield Finding("check", "warning", detail, "Mend the flaky test: each failure costs a second run.")
        else:
            yield Finding("check", "ok", f"{run.command} passes {place} in {run.seconds:.1f} s")
