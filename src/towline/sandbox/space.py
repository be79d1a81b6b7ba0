"""Bounds what a job adds to the disk. An unprivileged daemon can set no quota, so it watches."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from towline.sandbox.job import Ending

MB = 1 << 20
RESERVE_MB = 128
"""Kept free for the database, which shares the disk."""
CLOCK_SLACK_SECONDS = 1


class Space:
    def __init__(self, limit_mb: int, folders: Sequence[Path]) -> None:
        """`folders` are those that the job can write. They lie in Towline's home, and so on one disk."""
        self._limit_mb, self._folders = limit_mb, folders
        self._began = time.time() - CLOCK_SLACK_SECONDS
        self._free = self._free_now()
        self._room = limit_mb * MB

    def _free_now(self) -> int:
        return shutil.disk_usage(self._folders[0]).free

    def excess(self) -> tuple[Ending, str] | None:
        try:
            free = self._free_now()
        except OSError:
            return None
        taken, self._free = max(0, self._free - free), free
        if taken >= MB and free < RESERVE_MB * MB:
            return "disk", f"was ended with the disk filling up and less than {RESERVE_MB} MB free"
        # The quick figure includes what others wrote, so the slow one has the last word.
        self._room -= taken
        if self._room < 0:
            self._room = self._limit_mb * MB - sum(self._written())
        if self._room < 0:
            return "disk", f"wrote more than {self._limit_mb} MB to disk (sandbox.disk_mb)"
        return None

    def _written(self) -> Iterator[int]:
        ahead, counted = list(map(str, self._folders)), set()
        while ahead:
            with suppress(OSError), os.scandir(ahead.pop()) as entries:
                for entry in entries:
                    with suppress(OSError):
                        found = entry.stat(follow_symlinks=False)
                        ahead += [entry.path] if entry.is_dir(follow_symlinks=False) else []
                        if found.st_ctime >= self._began and found.st_ino not in counted:
                            counted.add(found.st_ino)
                            yield found.st_blocks * 512
