"""Private folders with short paths: a Unix socket's path may have only about 100 bytes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fcntl import LOCK_EX, LOCK_NB, flock
from pathlib import Path

PLACE = Path("/tmp")
PREFIX = "towline-job-"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        flock(descriptor, LOCK_EX | LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=PLACE, ignore_cleanup_errors=True) as name, _locked(Path(name)):
        (folder := Path(name) / "job").mkdir()
        yield folder


def sweep() -> None:
    """Removes what a killed daemon left. A folder is filled only once it is locked."""
    for folder in PLACE.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and (folder / "job").exists():
                with _locked(folder):
                    shutil.rmtree(folder)
