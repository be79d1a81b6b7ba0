"""One repository's objects, shared by all its tickets."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from towline.errors import Problem, Refusal
from towline.workspace import disk, guidance, patches
from towline.workspace.remembering import Remembered
from towline.workspace.remote import Remote
from towline.workspace.repository import Repository

MAX_PACKS = 50


@dataclass
class _Wanted:
    refs: set[str] = field(default_factory=set)
    found: dict[str, str] | None = None


class Mirror:
    """Nothing is ever pruned from it, because workspaces borrow its objects.

    Jobs see only `fetched`, which holds what came from the forge. `repository` adds every ticket's unpushed work.
    """

    def __init__(self, path: Path, url: str, token: Callable[[], Awaitable[str]]) -> None:
        self.fetched = Repository(path / "fetched.git")
        self.repository = Repository(path, lender=self.fetched)
        self.remote = Remote(url, token)
        self._turn = asyncio.Lock()
        self._next_fetch = _Wanted()
        self._refs: dict[str, str] | None = None
        self._guidance = Remembered(lambda commit: guidance.read(self.repository, commit), size=4)
        self._subjects = Remembered(self._read_subjects)

    @property
    def readable(self) -> tuple[Path, ...]:
        """What a sandbox must mount, read-only, for git to work in a workspace."""
        self.repository.ensure()
        return self.fetched.path / "objects", self.fetched.path / "lfs/objects"

    async def fetch(self, *refs: str) -> dict[str, str]:
        """The commits of those of the refs that the remote has."""
        if not refs:
            return {}
        if odd := [ref for ref in refs if any(sign in ref for sign in "*: ")]:
            raise Refusal(f"{odd[0]!r} is not a possible name for a branch. Check its spelling.")
        # Fetches go one at a time, so all who wait share the next. Should that fail, each tries for its own refs.
        (shared := self._next_fetch).refs.update(refs)
        async with self._turn:
            if shared is self._next_fetch:
                self._next_fetch = _Wanted()
                with suppress(Problem) if shared.refs > {*refs} else nullcontext():
                    shared.found = await self._fetch_refs(shared.refs)
            known = await self._fetch_refs(refs) if shared.found is None else shared.found
        return {ref: known[ref] for ref in refs if ref in known}

    async def _fetch_refs(self, refs: Iterable[str]) -> dict[str, str]:
        # An absent ref fails a whole fetch, but a pattern that matches nothing does not. A folder for each ref keeps
        # a deleted branch `a` from standing in the way of a new `a/b`.
        specs = [f"+{ref}*:refs/fetched/{quote(ref, safe='').replace('.', '%2E')}/is*" for ref in refs]
        return await self._fetch(self.remote, "--prune", *specs)

    async def fetch_from(self, remote: Remote, name: str) -> str:
        """One commit, or `HEAD`, of this repository or of a submodule."""
        ref = f"refs/borrowed/{quote(remote.url, safe='').replace('.', '%2E')[-200:]}/{name}"
        known = await self.refs()
        if name == "HEAD" or ref not in known:
            async with self._turn:
                known = await self._fetch(remote, "--no-tags", f"+{name}:{ref}")
        return known[ref]

    async def _fetch(self, remote: Remote, option: str, *specs: str) -> dict[str, str]:
        command = ("fetch", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", option, "origin")
        self.repository.ensure()
        async with disk.locked(self.fetched.path):
            result = await remote.git(self.fetched, *command, *specs)
            if ".lock" in result.errors:
                await asyncio.to_thread(self._drop_stale_locks)
                result = await remote.git(self.fetched, *command, *specs)
            # Git gives up silently when the remote is empty.
            if result.code and result.errors:
                raise remote.failure("fetch from", result)
            if len(list(self.fetched.path.glob("objects/pack/*.pack"))) > MAX_PACKS:
                # A geometric repack joins small packs and keeps what is unreachable.
                await self.fetched.git("repack", "-d", "-q", "--geometric=2", check=False)
                await self.fetched.git("pack-refs", "--all", check=False)
            self._refs = await self._read_refs()
            return self._refs

    def _drop_stale_locks(self) -> None:
        for lock in [*self.fetched.path.glob("*.lock"), *self.fetched.path.glob("refs/**/*.lock")]:
            lock.unlink()

    async def refs(self) -> dict[str, str]:
        """What was last fetched, by the remote's names."""
        if self._refs is None:
            self._refs = await self._read_refs()
        return self._refs

    async def _read_refs(self) -> dict[str, str]:
        patterns = ("refs/fetched/*/is", "refs/tags", "refs/borrowed")
        listed = await self.fetched.git("for-each-ref", "--format=%(objectname) %(refname)", *patterns)
        pairs = (line.split(" ") for line in listed.text.split("\n") if line)
        return {(unquote(ref.split("/")[2]) if ref.startswith("refs/fetched/") else ref): oid for oid, ref in pairs}

    async def tip(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        result = await self.remote.git(self.repository, "ls-remote", "--heads", "origin", ref)
        if result.code:
            raise self.remote.failure("read", result)
        return next((line.split("\t")[0] for line in result.text.split("\n") if line.endswith(f"\t{ref}")), None)

    async def house_rules(self, commit: str) -> dict[str, str]:
        return dict((await self._guidance(commit)).house_rules)

    async def agent_files(self, commit: str) -> dict[str, bytes]:
        return dict((await self._guidance(commit)).agent_files)

    async def subjects(self, commit: str, since: str | None = None, limit: int = 20) -> list[str]:
        """Commit titles, newest first, without merges and without those that the commit `since` holds."""
        return list(await self._subjects(commit, since, limit))

    async def _read_subjects(self, commit: str, since: str | None, limit: int) -> list[str]:
        span = [commit, f"^{since}"] if since else [commit]
        log = await self.repository.git("log", "--no-merges", "-z", "--format=%s", f"-{limit}", *span, "--")
        return [title.decode(errors="replace")[:200] for title in log.out.split(b"\0")[:-1]]

    async def patch(self, old: str, new: str, limit_bytes: int) -> str:
        return await patches.unified(self.repository, old, new, limit_bytes)

    async def commentable_lines(self, old: str, new: str) -> dict[str, set[int]]:
        """The lines of the new files that a forge shows in the diff, and so accepts comments on."""
        return await asyncio.to_thread(patches.shown_lines, await self.patch(old, new, patches.MAX_BYTES))
