"""A bare repository. Branches are remembered and answers about commits are cached, so most reads start no process."""

from __future__ import annotations

import functools
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ENVIRONMENT = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
CONFIG = """
[core]
fsync = none
quotePath = false
[receive]
hideRefs = refs/pull
autogc = false
[maintenance]
auto = false
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
[user]
name = GitHub
email = noreply@github.com
"""
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed"}


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: str
    email: str
    time: int
    message: str


@dataclass(frozen=True)
class ChangedFile:
    path: str
    previous: str | None
    status: str
    blob: str
    patch: str
    additions: int
    deletions: int


class Bare:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.branches: dict[str, str] = {}
        self._known: dict[str, Commit] = {}
        self._answer = functools.lru_cache(maxsize=8192)(self.run)
        self.changes = functools.lru_cache(maxsize=1024)(self._changes)
        path.mkdir(parents=True)
        self.run("init", "--bare", "--template=", "--initial-branch=main")
        with (path / "config").open("a") as config:
            config.write(CONFIG)

    def pipe(self, *words: str, data: bytes = b"", **env: str) -> subprocess.CompletedProcess[bytes]:
        env |= ENVIRONMENT | {"GIT_DIR": str(self.path)}
        return subprocess.run(["git", *words], input=data, env=env, cwd=self.path, capture_output=True)

    def run(self, *words: str, data: bytes = b"", **env: str) -> str | None:
        """The output, or None if git said no."""
        done = self.pipe(*words, data=data, **env)
        return None if done.returncode else done.stdout.decode(errors="replace").removesuffix("\n")

    @functools.cached_property
    def capabilities(self) -> bytes:
        """What opens each fetch in version 2 of git's protocol. It names no ref, so it never changes."""
        return self.pipe("upload-pack", "--stateless-rpc", "--advertise-refs", ".", GIT_PROTOCOL="version=2").stdout

    def reload(self) -> dict[str, tuple[str | None, str | None]]:
        """Reads the branches again, and gives the old and new commit of each one that moved."""
        listing = self.run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads") or ""
        old, self.branches = self.branches, dict(line.split(" ") for line in listing.split("\n") if line)
        moves = {name: (old.get(name), self.branches.get(name)) for name in old | self.branches}
        return {name: move for name, move in moves.items() if move[0] != move[1]}

    def move(self, branch: str, commit: str | None) -> bool:
        """False if a push got there first. The move shows at the next `reload`."""
        ref, old = f"refs/heads/{branch}", self.branches.get(branch, "")
        return self.run("update-ref", *((ref, commit, old) if commit else ("-d", ref, old))) is not None

    def point_head(self, branch: str) -> None:
        self.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")

    def copy(self, source: Bare, commit: str, ref: str) -> None:
        if source is self:
            self.run("update-ref", ref, commit)
        else:
            self.run("fetch", "--no-tags", str(source.path), f"+{commit}:{ref}")

    def commit(self, name: str) -> Commit | None:
        name = self.branches.get(name.removeprefix("refs/").removeprefix("heads/"), name)
        if name not in self._known and "\0" not in name:
            return next(iter(self._log(self.run, "-1", "--end-of-options", f"{name}^{{commit}}")), None)
        return self._known.get(name)

    def commits(self, base: str | None, head: str) -> list[Commit]:
        """Those that `head` has and `base` lacks, oldest first."""
        return self._log(self._answer, "--reverse", "--topo-order", f"{base}..{head}" if base else head)

    def _log(self, run: Callable[..., str | None], *words: str) -> list[Commit]:
        found = []
        for entry in filter(
            None, (run("log", "-z", "--format=%H%n%T%n%P%n%an%n%ae%n%at%n%B", *words, "--") or "").split("\0")
        ):
            sha, tree, parents, author, email, time, message = entry.split("\n", 6)
            self._known[sha] = Commit(sha, tree, tuple(parents.split()), author, email, int(time), message.rstrip())
            found.append(self._known[sha])
        return found

    def contains(self, tip: str, commit: str) -> bool:
        return not self.commits(tip, commit)

    def is_signed(self, commit: str) -> bool:
        """Whether it carries a signature. The stand-in knows no keys, so any signature will do."""
        return "\ngpgsig " in (self._answer("cat-file", "commit", commit) or "").partition("\n\n")[0]

    def _changes(self, base: str, head: str) -> list[ChangedFile]:
        listing = self.run("diff", "--raw", "--patch", "-z", "-M", "--no-abbrev", f"{base}...{head}") or ""
        records, _, patch = listing.partition("\0\0")
        fields, patches = iter(filter(None, records.split("\0"))), iter(patch.split("\ndiff --git "))
        files = []
        for record in fields:
            *_, old_blob, blob, status = record.split()
            previous = next(fields) if status[0] == "R" else None
            # Git prints a change of type as a removal followed by an addition.
            sections = [next(patches) for _ in range(2 if status == "T" else 1)]
            lines = "\n".join("".join(section.partition("\n@@")[1:]).lstrip("\n") for section in sections)
            files.append(
                ChangedFile(
                    path=next(fields),
                    previous=previous,
                    status=STATUSES.get(status[0], "changed"),
                    blob=old_blob if status == "D" else blob,
                    patch=lines,
                    additions=lines.count("\n+"),
                    deletions=lines.count("\n-"),
                )
            )
        return files

    def merged_tree(self, base: str, head: str) -> str | None:
        """None if they conflict."""
        return self._answer("merge-tree", "--write-tree", base, head)

    def write_commit(self, tree: str, parents: list[str], message: str, author: str, email: str) -> str:
        flags = [word for parent in parents for word in ("-p", parent)]
        text = message.replace("\0", "").encode(errors="replace")
        commit = self.run("commit-tree", tree, *flags, data=text, GIT_AUTHOR_NAME=author, GIT_AUTHOR_EMAIL=email)
        assert commit, f"git could not commit tree {tree}"
        return commit

    def rebase(self, base: str, head: str) -> str | None:
        """None if a commit does not apply."""
        tip = base
        for commit in self.commits(base, head):
            if len(commit.parents) != 1:
                continue
            # Giving the tip's tree the commit's own parent turns a merge into a cherry-pick, with no work tree.
            twin = self.write_commit(f"{tip}^{{tree}}", [*commit.parents], "twin", commit.author, commit.email)
            if not (tree := self.merged_tree(twin, commit.sha)):
                return None
            tip = self.write_commit(tree, [tip], commit.message, commit.author, commit.email)
        return tip
