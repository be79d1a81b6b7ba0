"""Measures a change, file by file, and keeps known secrets out of it."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from towline.core.paths import is_ci
from towline.core.proof import FileChange
from towline.errors import Refusal
from towline.text import secrets
from towline.workspace.checkout import MAX_FILES
from towline.workspace.extras import lfs_file, real_bytes
from towline.workspace.programs import printable
from towline.workspace.repository import ABSENT, GITLINK, SYMLINK, Entry, Repository


@dataclass(frozen=True)
class Edit:
    """One file before and after. An added or deleted file has the same path on its absent side."""

    old: Entry
    new: Entry
    before: str
    after: str
    change: FileChange

    @property
    def is_new(self) -> bool:
        return self.old.mode == ABSENT

    @property
    def added_lines(self) -> list[str]:
        known = set(self.before.split("\n"))
        return [line for line in self.after.split("\n") if line not in known]


async def measure(repository: Repository, base: str, tree: str) -> list[Edit]:
    records = (await repository.git("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", base, tree)).records
    rows = _rows(iter(records))
    if len(rows) > MAX_FILES:
        raise Refusal(f"The change touches {len(rows)} files; the limit is {MAX_FILES}. Split it.")
    blobs = await repository.read([side.oid for old, new, _ in rows for side in (old, new) if side.has_content])
    return await asyncio.to_thread(lambda: [_edit(repository, *row, blobs) for row in rows])


def _rows(records: Iterator[str]) -> list[tuple[Entry, Entry, list[str]]]:
    sides, counts = [], []
    for record in records:
        if record.startswith(":"):
            old_mode, new_mode, old_oid, new_oid, status = record[1:].split()
            old_path = next(records)
            new_path = next(records) if status.startswith("R") else old_path
            sides.append((Entry(old_mode, old_oid, old_path), Entry(new_mode, new_oid, new_path)))
        else:
            *numbers, path = record.split("\t", 2)
            counts.append(numbers)
            if not path:  # a rename, whose two names follow
                next(records), next(records)
    return [(old, new, numbers) for (old, new), numbers in zip(sides, counts, strict=True)]


def _edit(repository: Repository, old: Entry, new: Entry, counts: list[str], blobs: dict[str, bytes]) -> Edit:
    contents = [blobs.get(side.oid, b"") for side in (old, new)]
    special: Literal["binary", "symlink", "submodule"] | None = None
    if GITLINK in (old.mode, new.mode):
        special = "submodule"
    elif SYMLINK in (old.mode, new.mode):
        special = "symlink"
    elif "-" in counts or any(lfs_file(repository, content) for content in contents):
        special = "binary"
    added, deleted = (0, 0) if special == "binary" else (int(count.replace("-", "0")) for count in counts)
    old_path = printable(old.path) if old.path != new.path else None
    before, after = (real_bytes(repository, content).decode("utf-8-sig", errors="replace") for content in contents)
    return Edit(old, new, before, after, FileChange(printable(new.path), added, deleted, old_path, special))


def refuse_secrets(edits: Sequence[Edit]) -> None:
    for edit in edits:
        name = edit.change.path if edit.is_new or edit.change.old_path else ""
        # Without NULs, a secret in UTF-16 reads as it does in ASCII.
        if secrets.found_in("\n".join([name, *edit.added_lines]).replace("\0", "")):
            raise Refusal(
                f"{secrets.scrub(edit.change.path)} holds a secret that Towline knows, so nothing is pushed. "
                "Have it taken out, and replace the secret."
            )


async def new_ci_paths(
    repository: Repository, edits: Sequence[Edit], tree: str, published: Sequence[str | None]
) -> tuple[str, ...]:
    """The CI definitions in the change that none of the `published` commits has in this form."""
    paths = await asyncio.to_thread(lambda: {s.path for edit in edits for s in (edit.old, edit.new) if is_ci(s.path)})
    for commit in published:
        if commit and paths:
            paths &= {entry.path for entry in await repository.differences(commit, tree)}
    return tuple(sorted(map(printable, paths)))
