"""What set-up leaves in a checkout: kept out of commits, and stored so that copies need not run set-up again."""

import asyncio
import hashlib
import os
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from towline.core.paths import DEPENDENCIES, matcher
from towline.workspace import disk, programs
from towline.workspace.checkout import Checkout
from towline.workspace.repository import Repository

# A new folder with more files than this is set-up's own. In a smaller one, the agent may still add files.
MAX_LOOSE_FILES = 100


async def fingerprint(repository: Repository, start: str, treeish: str, setup: Sequence[Sequence[str]]) -> str:
    """The same for two trees when set-up would install the same things in both."""
    named = {word.removeprefix("./") for argv in setup for argument in argv for word in argument.split()}
    is_manifest = matcher(DEPENDENCIES)
    changed = await repository.differences(start, treeish)
    inputs = await asyncio.to_thread(lambda: [e for e in changed if e.path in named or is_manifest(e.path)])
    return hashlib.sha256(ascii((setup, inputs)).encode()).hexdigest()[:24]


async def litter(checkout: Checkout, ignored: Sequence[str]) -> list[str]:
    """Patterns for everything untracked that is not ignored yet."""
    names = await checkout.untracked(ignored, "--directory", "--no-empty-directory")
    return await asyncio.to_thread(lambda: [_pattern(path) for name in names for path in _spread(checkout.tree, name)])


def _spread(tree: Path, name: str) -> list[str]:
    if not name.endswith("/"):
        return [name]
    inside = (Path(folder, file) for folder, _, files in os.walk(tree / name) for file in files)
    files = [str(file.relative_to(tree)) for file in islice(inside, MAX_LOOSE_FILES + 1)]
    return files if 0 < len(files) <= MAX_LOOSE_FILES and not name.startswith(".") else [name]


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")


async def store(checkout: Checkout, treeish: str, shelf: Path) -> None:
    """Copies the products to `shelf`, before an agent can alter them."""
    # Python trusts these by size and whole seconds, which a quick edit of the source leaves the same.
    names = [name for name in await checkout.additions(treeish) if not name.endswith("__pycache__/")]
    moved, copied = (checkout.index.with_name(f"scratch-{uuid.uuid4().hex}") for _ in range(2))

    def move_out() -> None:
        moved.mkdir()
        for name in names:
            (moved / name).parent.mkdir(parents=True, exist_ok=True)
            (checkout.tree / name).rename(moved / name)

    await asyncio.to_thread(move_out)
    await programs.run("cp", "-a", str(moved), str(copied))
    await asyncio.to_thread(disk.graft, moved, checkout.tree)
    shelf.parent.mkdir(exist_ok=True)
    with suppress(OSError):  # a run beside this one stored the same first
        copied.rename(shelf)
    await asyncio.gather(disk.delete(moved), disk.delete(copied))


async def install(shelf: Path, checkout: Checkout) -> None:
    """A real copy, because a hard link would let one run alter the files of the next."""
    copied = checkout.index.with_name("products")
    await programs.run("cp", "-a", str(shelf), str(copied))
    await asyncio.to_thread(disk.graft, copied, checkout.tree)
