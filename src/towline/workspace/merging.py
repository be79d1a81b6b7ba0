"""Merges commits in the mirror, without touching any folder."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from towline.errors import Refusal
from towline.workspace.extras import real_bytes
from towline.workspace.repository import Repository

# Git labels each side with the commit id that it was given, which tells these markers from text about markers.
_MARKER = re.compile(rb"^(<{7,}|>{7,}) [0-9a-f]{40}\b", re.MULTILINE)


@dataclass(frozen=True)
class Merged:
    tree: str
    unmerged: list[str]
    """Index entries for the sides of each conflict."""

    @property
    def conflicts(self) -> list[str]:
        return list(dict.fromkeys(entry.partition("\t")[2] for entry in self.unmerged))


async def merge(repository: Repository, ours: str, theirs: str) -> Merged:
    result = await repository.git("merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs, check=False)
    if result.code > 1 or not result.records:
        raise Refusal(f"{theirs[:7]} cannot be merged in: {result.complaint}. Start over with `/run --reset`.")
    tree, *unmerged = filter(None, result.records)
    return Merged(tree, unmerged)


async def heads(repository: Repository, parents: Sequence[str], commit: str) -> list[str]:
    """The parents of a commit that holds `parents` and `commit`: `parents` again if they hold it already."""
    if commit in parents:
        return list(parents)
    independent = (await repository.git("merge-base", "--independent", *parents, commit)).text.split()
    order = [*parents, commit] if parents[0] in independent else [commit, *parents]
    return [head for head in order if head in independent]


async def still_marked(repository: Repository, tree: str, paths: Sequence[str]) -> list[str]:
    contents = await repository.read([f"{tree}:{path}" for path in paths])
    found = (real_bytes(repository, contents.get(f"{tree}:{path}", b"")) for path in paths)
    return await asyncio.to_thread(lambda: [p for p, text in zip(paths, found, strict=True) if _MARKER.search(text)])
