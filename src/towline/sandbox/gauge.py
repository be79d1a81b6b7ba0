"""Bounds a job's memory and processes by watching them.

Limits on address space break Node, Bun and the JVM, which reserve far more than they use, and an unprivileged daemon
cannot count on having a cgroup.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from towline.sandbox.job import Ending
from towline.settings.model import SandboxSettings

FIGURE = re.compile(rb"^(\w+):\s+(\d+)", re.MULTILINE)


def most_threads(settings: SandboxSettings) -> int:
    return 4 * settings.processes + 1024


@dataclass(frozen=True)
class Gauge:
    settings: SandboxSettings
    proc: int
    """An open /proc: the sandbox's own, or else the host's."""
    supervisor: int
    scratch: Sequence[int] = ()
    """Open folders whose files live in memory."""

    def excess(self) -> tuple[Ending, str] | None:
        tree = self._tree()
        if len(tree) > self.settings.processes:
            return "processes", f"ran more than {self.settings.processes} processes (sandbox.processes)"
        if sum(status[b"Threads"] for status in tree.values()) > most_threads(self.settings):
            return "processes", f"ran more than {most_threads(self.settings)} threads (sandbox.processes)"
        in_files = sum((use.f_blocks - use.f_bfree) * use.f_frsize for use in map(os.fstatvfs, self.scratch))
        room_kb = self.settings.memory_mb * 1024 - in_files // 1024
        # The quick figure counts a page once for each fork that shares it, so the slow one has the last word.
        if sum(map(_resident, tree.values())) > room_kb and sum(map(self._share, tree.keys(), tree.values())) > room_kb:
            return "memory", f"used more than {self.settings.memory_mb} MB of memory (sandbox.memory_mb)"
        return None

    def _tree(self) -> dict[int, dict[bytes, int]]:
        children = defaultdict(list)
        for pid in map(int, filter(str.isdigit, os.listdir(self.proc))):  # noqa: PTH208
            if status := self._figures(pid, "status"):
                children[status[b"PPid"]].append((pid, status))
        family = children.pop(self.supervisor, [])
        for pid, _ in family:
            family += children.pop(pid, [])
        return dict(family)

    def _share(self, pid: int, status: dict[bytes, int]) -> int:
        pages = self._figures(pid, "smaps_rollup")
        if b"Pss_Anon" not in pages:
            return _resident(status)
        return pages[b"Pss_Anon"] + pages[b"Pss_Shmem"] + pages[b"SwapPss"]

    def _figures(self, pid: int, file: str) -> dict[bytes, int]:
        try:
            with open(f"{pid}/{file}", "rb", buffering=0, opener=partial(os.open, dir_fd=self.proc)) as stream:
                return defaultdict(int, {name: int(value) for name, value in FIGURE.findall(stream.read())})
        except OSError:
            return {}


def _resident(status: dict[bytes, int]) -> int:
    return status[b"RssAnon"] + status[b"RssShmem"] + status[b"VmSwap"]
