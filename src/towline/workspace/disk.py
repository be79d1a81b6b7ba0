"""File operations that stay safe in a hostile tree and after a crash."""

import asyncio
import fcntl
import os
import shutil
import stat
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from towline.workspace import programs


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def locked(folder: Path) -> AsyncIterator[None]:
    """The kernel drops the lock with its last holder, so any lock file of git's that is found inside is stale."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    held = programs.held_locks.set((*programs.held_locks.get(), descriptor))
    try:
        while not try_lock(descriptor):
            await asyncio.sleep(0.02)
        yield
    finally:
        programs.held_locks.reset(held)
        os.close(descriptor)


def write(path: Path, text: str) -> None:
    """All or nothing. Git passes over names that start with a dot, so the draft is never taken for a ref."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    draft.write_bytes(os.fsencode(text))
    draft.replace(path)


def look(root: Path, name: str) -> os.stat_result | None:
    """What is at `name`, or None if nothing is or the way there leads through a link."""
    place = str(root)
    try:
        for part in name.rstrip("/").split("/")[:-1]:
            place = f"{place}/{part}"
            if not stat.S_ISDIR(os.lstat(place).st_mode):
                return None
        return os.lstat(f"{root}/{name.rstrip('/')}")
    except OSError:
        return None


def is_folder(root: Path, name: str) -> bool:
    return (found := look(root, name)) is not None and stat.S_ISDIR(found.st_mode)


async def delete(path: Path) -> None:
    """Follows no link, and gets past read-only folders such as Go's module cache."""
    if not is_folder(path.parent, path.name):
        path.unlink(missing_ok=True)
        return
    try:
        await asyncio.to_thread(shutil.rmtree, path)
    except (OSError, RecursionError):
        await programs.run("chmod", "-R", "u+rwx", str(path), check=False)
        await programs.run("rm", "-rf", str(path))


def graft(source: Path, target: Path) -> None:
    """Moves in whatever `target` lacks."""
    for entry in source.iterdir():
        if not look(target, entry.name):
            entry.rename(target / entry.name)
        elif is_folder(source, entry.name) and is_folder(target, entry.name):
            graft(entry, target / entry.name)
