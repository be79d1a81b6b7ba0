"""Reads and writes objects in a bare repository that only Towline can write to."""

import asyncio
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from towline.errors import Refusal
from towline.workspace import disk, programs
from towline.workspace.programs import Result, as_records
from towline.workspace.remembering import Remembered

ABSENT, SYMLINK, GITLINK = "000000", "120000", "160000"
MAX_READ_BYTES = 512 * 1024 * 1024


@dataclass(frozen=True)
class Entry:
    mode: str
    oid: str
    path: str

    @property
    def has_content(self) -> bool:
        return self.mode not in (ABSENT, GITLINK)


@dataclass(frozen=True)
class Layout:
    """What a checkout needs beyond plain files."""

    submodules: tuple[Entry, ...]
    uses_lfs: bool


def lay_out(git_dir: Path, head: str, config: str) -> None:
    """What `git init` would make, without a process, hooks or a template. HEAD comes last and marks it complete."""
    for folder in ("objects/info", "refs/heads", "info"):
        (git_dir / folder).mkdir(parents=True, exist_ok=True)
    disk.write(git_dir / "config", f"[core]\nrepositoryformatversion = 0\n{config}")
    disk.write(git_dir / "HEAD", f"{head}\n")


class Repository:
    def __init__(self, path: Path, lender: "Repository | None" = None) -> None:
        """It can also read the objects of `lender`."""
        self.path, self._lender = path.absolute(), lender
        self._borrows = False
        self.tree_of = Remembered(self._tree_of, size=256)
        self.layout = Remembered(self._layout)

    def ensure(self) -> None:
        if self._lender and not (self._borrows and self.path.exists()):
            # Git LFS cannot follow a relative path, so each process writes this anew in case the home was moved.
            self._lender.ensure()
            disk.write(self.path / "objects/info/alternates", f"{self._lender.path / 'objects'}\n")
            self._borrows = True
        if not (self.path / "HEAD").exists():
            (self.path / "lfs/objects").mkdir(parents=True, exist_ok=True)
            # HEAD stays unborn: newer versions of git would take attributes from it, and those can hide a diff.
            lay_out(self.path, "ref: refs/heads/unborn", "bare = true\n")

    async def git(
        self, *args: str, config: Mapping[str, str] | None = None, env: Mapping[str, str] | None = None, **options: Any
    ) -> Result:
        self.ensure()
        env = {**programs.git_environment(config or {}), "GIT_DIR": str(self.path), **(env or {})}
        return await programs.run("git", *args, env=env, **{"cwd": self.path, "waiter": None, **options})

    async def _tree_of(self, commit: str) -> str:
        return (await self.git("rev-parse", "--verify", f"{commit}^{{tree}}")).text

    async def _layout(self, treeish: str) -> Layout:
        listing = b"\0" + (await self.git("ls-tree", "-r", "-z", treeish)).out
        links = re.findall(rb"\x00160000 commit (\w+)\t([^\0]+)", listing)
        attributes = []
        for name in re.finditer(rb"\.gitattributes(?=\0)", listing):
            attributes.append(listing[listing.rfind(b"\0", 0, name.start()) : name.start()].split()[2].decode())
        texts = await self.read(attributes)
        return Layout(
            tuple(Entry(GITLINK, oid.decode(), os.fsdecode(path)) for oid, path in links),
            any(re.search(rb"(?m)^[^#\n]*\sfilter=lfs\b", text) for text in texts.values()),
        )

    async def read(self, names: Sequence[str]) -> dict[str, bytes]:
        """Files by object id or by `commit:path`. Those that do not exist are left out."""
        names = [name for name in dict.fromkeys(names) if "\n" not in name]
        if not names:
            return {}
        asked = os.fsencode("".join(f"{name}\n" for name in names))
        result = await self.git("cat-file", "--batch", stdin=asked, limit=MAX_READ_BYTES)
        if result.cut:
            raise Refusal(f"The changed files hold over {MAX_READ_BYTES >> 20} MB, Towline's limit. Split the change.")
        return await asyncio.to_thread(_unpack, names, result.out)

    async def store(self, content: bytes) -> str:
        return (await self.git("hash-object", "-w", "--stdin", stdin=content)).text

    async def contains(self, commit: str, ancestor: str) -> bool:
        if commit == ancestor:
            return True
        return (await self.git("merge-base", "--is-ancestor", ancestor, commit, check=False)).code == 0

    async def fork_point(self, base: str, *heads: str) -> str:
        """The last commit of `base` that a merge of `heads` would hold."""
        if base in heads:
            return base
        result = await self.git("merge-base", base, *heads, check=False)
        if result.code:
            cause = result.complaint or "they share no history"
            raise Refusal(f"{heads[0][:7]} cannot be compared with {base[:7]}: {cause}. Start the work over.")
        return result.text

    async def differences(self, old: str, new: str) -> list[Entry]:
        """How `new` has each path that differs."""
        if old == new:
            return []
        records = (await self.git("diff-tree", "-r", "-z", "--no-renames", old, new)).records
        fields = (record.split() for record in records[::2])
        return [Entry(field[1], field[3], path) for field, path in zip(fields, records[1::2], strict=True)]

    async def overlay(self, treeish: str, entries: Sequence[Entry], index: Path) -> str:
        """A tree with these entries put in or, where they are absent, taken out. `index` is a scratch file."""
        env = {"GIT_INDEX_FILE": str(index)}
        lines = [f"{entry.mode} {entry.oid}\t{entry.path}" for entry in sorted(entries, key=lambda entry: entry.mode)]
        await self.git("read-tree", treeish, env=env)
        await self.git("update-index", "-z", "--index-info", stdin=as_records(lines), env=env)
        return (await self.git("write-tree", env=env)).text

    async def copy_own(self, wanted: Iterable[str], known: Iterable[str], git_dir: Path) -> None:
        """Gives `git_dir` what those objects need beyond the lender's. `known` commits only cut the search short."""
        (git_dir / "objects/pack").mkdir(exist_ok=True)
        names = "".join([*(f"{oid}\n" for oid in wanted), *(f"^{oid}\n" for oid in known)])
        options = ("--revs", "--local", "--non-empty", "--window=0", "-q")
        await self.git("pack-objects", *options, str(git_dir / "objects/pack/pack"), stdin=names.encode())

    def keep(self, commit: str) -> None:
        disk.write(self.path / "refs/kept" / commit, f"{commit}\n")


def _unpack(names: Sequence[str], batch: bytes) -> dict[str, bytes]:
    found, position = {}, 0
    for name in names:
        end = batch.index(b"\n", position)
        header = re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)", batch[position:end])
        position = end + 1
        if header:
            if header[1] == b"blob":
                found[name] = batch[position : position + int(header[2])]
            position += int(header[2]) + 1
    return found
