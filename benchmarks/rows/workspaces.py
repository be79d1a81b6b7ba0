"""A workspace of 20,000 files, beside bare git. Neither side asks the forge for anything, so no delay applies."""

import asyncio
import time
from statistics import median

from benchmarks.figures import beside
from benchmarks.floor import git
from towline.sandbox import Sandbox
from towline.settings.model import SandboxSettings, WorkSettings
from towline.workspace import Mirror, Workspace

FILES, TIMES = 20_000, 3


def _origin(folder):
    for number in range(FILES):
        (folder / f"part{number // 100}").mkdir(parents=True, exist_ok=True)
        (folder / f"part{number // 100}" / f"file{number}.py").write_text(f"VALUE = {number}\n" * 20)
    for words in (("init", "-b", "main"), ("add", "-A"), ("commit", "-m", "Begin"), ("repack", "-ad")):
        git(folder, *words)


def _work_in(tree):
    """Git reads a file again for as long as it is no older than the index, and no agent is done within a second."""
    time.sleep(1.1)
    for number in range(3):
        (tree / "part0" / f"file{number}.py").write_text("VALUE = None\n")
    (tree / "new.py").write_text("NEW = 1\n")


async def _by_git(folder, name):
    began = time.perf_counter()
    git(folder, "clone", "--shared", "origin", name)
    ready = time.perf_counter() - began
    _work_in(folder / name)
    began = time.perf_counter()
    git(folder / name, "add", "-A")
    git(folder / name, "commit", "-m", "Change")
    return ready, time.perf_counter() - began


async def _by_towline(folder, name, mirror, base):
    workspace = Workspace(folder / name, mirror, Sandbox(SandboxSettings()), WorkSettings(), None, "a <a@b.c>", print)
    began = time.perf_counter()
    await workspace.create(base, "topic")
    ready = time.perf_counter() - began
    _work_in(workspace.tree)
    began = time.perf_counter()
    assert len((await workspace.verify(base, None, "Change")).changes) == 4
    return ready, time.perf_counter() - began


async def _samples(folder):
    async def no_token():
        return "unused"

    mirror = Mirror(folder / "mirror.git", (folder / "origin").as_uri(), no_token)
    base = (await mirror.fetch("refs/heads/main"))["refs/heads/main"]
    return [
        (await _by_towline(folder, f"ours{n}", mirror, base), await _by_git(folder, f"git{n}")) for n in range(TIMES)
    ]


def large_checkout(folder):
    _origin(folder / "origin")
    ours, bare = zip(*asyncio.run(_samples(folder)), strict=True)
    for index, measure in enumerate(("Workspace ready, 20,000 files", "Snapshot, 20,000 files")):
        mine, theirs = (median(sample[index] for sample in side) for side in (ours, bare))
        yield beside(measure, mine, "git", theirs, 1.5)
