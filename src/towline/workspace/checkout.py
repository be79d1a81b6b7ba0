"""A folder of files that may be hostile, handled by plumbing through the mirror and an index kept outside it.

`git add` and `git status` would run the filters and hooks of any repository nested in the folder.
"""

import asyncio
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from towline.errors import Problem, Refusal
from towline.overlapping import side_by_side
from towline.sandbox import PIP_FOLDER
from towline.workspace import disk
from towline.workspace.extras import LFS_FILTER, Extras
from towline.workspace.mirror import Mirror
from towline.workspace.programs import Result, as_records, printable
from towline.workspace.repository import GITLINK, lay_out

MAX_FILES = 20_000
MAX_BYTES = 512 * 1024 * 1024
# Left by running the code, in repositories that forgot to ignore them.
RUNTIME_FILES = (
    "__pycache__/",
    "*.pyc",
    "*.egg-info/",
    "/node_modules/",
    "/.venv/",
    ".coverage",
    ".DS_Store",
    f"/{PIP_FOLDER}/",
)
_CONFIG = {
    **LFS_FILTER,
    "checkout.workers": "0",
    # The filter only reads and fills the mirror's store, whatever server the folder's .lfsconfig names.
    "lfs.url": "file:///nonexistent",
    "lfs.skipdownloaderrors": "true",
    "lfs.fetchinclude": "",
    "lfs.fetchexclude": "",
}


@dataclass(frozen=True)
class History:
    """What git shows to whoever works in the folder."""

    head: str
    branch: str | None = None
    merging: Sequence[str] = ()
    author: str = "Towline <towline@localhost>"
    ignored: Sequence[str] = ()


class Checkout:
    def __init__(self, folder: Path, mirror: Mirror, extras: Extras, log: Callable[[str], None]) -> None:
        self.tree = folder / "tree"
        self.index = folder / "index"
        self._mirror, self._extras, self._log = mirror, extras, log

    async def _git(self, *args: str, stdin: Sequence[str] = (), index: Path | None = None) -> Result:
        env = {"GIT_WORK_TREE": str(self.tree), "GIT_INDEX_FILE": str(index or self.index)}
        repository = self._mirror.repository
        try:
            given = as_records(stdin)
            return await repository.git(*args, config=_CONFIG, env=env, cwd=self.tree, stdin=given, waiter="itself")
        except Problem as problem:
            if "git-lfs" in str(problem) and not shutil.which("git-lfs"):
                raise Refusal("The change uses Git LFS, and git-lfs is not installed. Install it.") from None
            raise

    async def begin(self, history: History) -> None:
        """`switch` and `show` for a folder that is new, where they can run side by side."""
        await side_by_side(self.switch(history.head), self._make_git_dir(history))
        await self._copy_index(self.tree / ".git/index")

    async def switch(self, treeish: str) -> None:
        """Makes the files that the index knows equal to `treeish`, and leaves the others."""
        self.tree.mkdir(parents=True, exist_ok=True)
        layout = await self._mirror.repository.layout(treeish)
        if layout.uses_lfs:
            await self._extras.download(treeish)
        await self.restore(treeish)
        for number, link in enumerate(layout.submodules):
            extras = await self._extras.submodule(link.path, link.oid)
            if not extras or not disk.is_folder(self.tree, link.path):
                self._log(f"The submodule {printable(link.path)} stays empty: the base branch does not ask for it.")
                continue
            inner = self._submodule(number, link.path, extras)
            for stale in (inner.tree, inner.index, Path(f"{inner.index}.lock")):
                await disk.delete(stale)
            await inner.switch(link.oid)
            await inner.show(History(link.oid), refs=False)

    def _submodule(self, number: int, path: str, extras: Extras) -> "Checkout":
        inner = Checkout(self.tree, self._mirror, extras, self._log)
        inner.tree, inner.index = self.tree / path, self.index.with_name(f"{self.index.name}-{number}")
        return inner

    async def restore(self, treeish: str) -> None:
        """`switch`, where no submodule or LFS file is new."""
        await self._git("read-tree", "--reset", "-u", "--no-recurse-submodules", treeish)

    async def untracked(self, ignored: Sequence[str] | None = None, *options: str) -> list[str]:
        """With `ignored`, leaves out those patterns and whatever the folder itself ignores."""
        if ignored is not None:
            patterns = self.index.with_name("ignored")
            disk.write(patterns, "\n".join([*RUNTIME_FILES, *ignored, ""]))
            options = (*options, "--exclude-standard", f"--exclude-from={patterns}")
        return (await self._git("ls-files", "-z", "--others", *options)).records

    async def additions(self, treeish: str) -> list[str]:
        """Every file and topmost folder that is not tracked, also in the submodules of `treeish`."""
        found = await self.untracked(None, "--directory")
        for number, link in enumerate((await self._mirror.repository.layout(treeish)).submodules):
            inner = self._submodule(number, link.path, self._extras)
            if inner.index.exists() and disk.is_folder(self.tree, link.path):
                found += [f"{link.path}/{name}" for name in await inner.additions(link.oid)]
        return found

    async def survey(self) -> tuple[list[str], list[str]]:
        """The tracked files that changed, and the untracked ones outside installed packages."""
        packages = ("--exclude=node_modules/", "--exclude=site-packages/")
        records = await self.untracked(None, "-t", "--modified", *packages)
        return [r[2:] for r in records if r[0] != "?"], [r[2:] for r in records if r[0] == "?"]

    async def snapshot(self, ignored: Sequence[str] = (), *, bounded: bool = True) -> str:
        """Records the folder in the index and returns its tree. Nested repositories and submodules stay as they are."""
        paths = list(dict.fromkeys(await self.untracked(ignored, "--modified")))
        for nested in (path for path in paths if path.endswith("/")):
            self._log(f"{printable(nested)} is a repository of its own and is left out of the commit.")
        files, folders, gone, size = await asyncio.to_thread(self._sort, paths)
        if bounded and (len(paths) > MAX_FILES or size > MAX_BYTES):
            raise Refusal(
                f"The change holds {len(paths)} files and {size >> 20} MB; the limits are {MAX_FILES} files and "
                f"{MAX_BYTES >> 20} MB. Add generated files to .gitignore, or split the change."
            )
        if folders:
            entries = (await self._git("ls-files", "-z", "--stage")).records
            submodules = {entry.partition("\t")[2] for entry in entries if entry.startswith(GITLINK)}
            gone += [path for path in folders if path not in submodules]
        if gone:
            await self._git("update-index", "-z", "--force-remove", "--stdin", stdin=gone)
        if files:
            await self._git("update-index", "-z", "--add", "--replace", "--stdin", stdin=files)
        tree = (await self._git("write-tree")).text
        # A file that became a folder hid that folder's files from the listing.
        return await self.snapshot(ignored, bounded=bounded) if set(folders) & set(gone) else tree

    def _sort(self, paths: Sequence[str]) -> tuple[list[str], list[str], list[str], int]:
        files, folders, gone, size = [], [], [], 0
        for path in (path for path in paths if not path.endswith("/")):
            found = disk.look(self.tree, path)
            if found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
                files.append(path)
                size += found.st_size
            elif found and stat.S_ISDIR(found.st_mode):
                folders.append(path)
            else:
                gone.append(path)
        return files, folders, gone, size

    async def show(
        self, history: History, *, staged: str | None = None, unmerged: Sequence[str] = (), refs: bool = True
    ) -> None:
        """Gives the folder a new `.git`, which Towline never reads. Its index holds `staged`, or is like ours."""
        index = self.index.with_name(f"{self.index.name}.shown")
        Path(f"{index}.lock").unlink(missing_ok=True)
        await self._copy_index(index)
        if staged:
            await self._git("read-tree", "--reset", staged, index=index)
        if unmerged:
            cleared = dict.fromkeys(f"0 {'0' * 40}\t" + entry.partition("\t")[2] for entry in unmerged)
            await self._git("update-index", "-z", "--index-info", stdin=[*cleared, *unmerged], index=index)
        await self._make_git_dir(history, unmerged, refs=refs)
        index.replace(self.tree / ".git/index")

    async def _copy_index(self, target: Path) -> None:
        # With its times, by which git tells whether the index can be believed.
        await asyncio.to_thread(shutil.copy2, self.index, target)

    async def _make_git_dir(self, history: History, unmerged: Sequence[str] = (), *, refs: bool = True) -> None:
        git_dir = self.tree / ".git"
        await disk.delete(git_dir)
        known = await self._mirror.refs()
        await asyncio.to_thread(_describe, git_dir, history, known if refs else {}, self._mirror.readable[0])
        needed = {history.head, *history.merging}
        needed |= {entry.split()[1] for entry in unmerged if not entry.startswith(GITLINK)}
        if history.merging:
            needed.add((await self._git("write-tree")).text)
        if unpushed := needed - (fetched := set(known.values())):
            await self._mirror.repository.copy_own(unpushed, fetched, git_dir)


def _describe(git_dir: Path, history: History, known: dict[str, str], objects: Path) -> None:
    name, _, email = history.author.replace("\\", "").replace('"', "").rstrip("> ").partition(" <")
    config = f'bare = false\n[user]\nname = "{name}"\nemail = "{email}"\n'
    if shutil.which("git-lfs"):
        config += '[filter "lfs"]\nprocess = git-lfs filter-process\n'
    lay_out(git_dir, f"ref: refs/heads/{history.branch}" if history.branch else history.head, config)
    # Tags are there for builds that take their version from them.
    refs = {
        ref.replace("refs/heads/", "refs/remotes/origin/", 1): oid
        for ref, oid in known.items()
        if ref.startswith(("refs/heads/", "refs/tags/"))
    }
    if history.branch:
        refs[f"refs/heads/{history.branch}"] = history.head
    files = {
        "objects/info/alternates": [str(objects)],
        "packed-refs": [f"{oid} {ref}" for ref, oid in refs.items()],
        "info/exclude": [*RUNTIME_FILES, *history.ignored],
        "MERGE_HEAD": list(history.merging),
    }
    for file, lines in files.items():
        if lines:
            (git_dir / file).write_bytes(os.fsencode("\n".join([*lines, ""])))
