"""Submodules and Git LFS: content that lives outside the repository, at addresses that only the base may choose."""

import asyncio
import re
import shutil
from contextlib import suppress
from pathlib import Path

from towline.errors import Outage, Problem, Refusal
from towline.workspace.mirror import Mirror
from towline.workspace.remote import Remote
from towline.workspace.repository import Repository

LFS_FILTER = {"filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true"}
_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n")


def lfs_file(repository: Repository, content: bytes) -> Path | None:
    """Where the real bytes belong, if `content` is an LFS pointer."""
    return _lfs_path(repository, pointer[1].decode()) if (pointer := _POINTER.fullmatch(content)) else None


def _lfs_path(repository: Repository, oid: str) -> Path:
    return repository.path / "lfs/objects" / oid[:2] / oid[2:4] / oid


def real_bytes(repository: Repository, content: bytes) -> bytes:
    file = lfs_file(repository, content)
    return file.read_bytes() if file and file.is_file() else content


class Extras:
    """Addresses come from the commit `trusted`, or else from the tip of the remote's default branch."""

    def __init__(self, mirror: Mirror, remote: Remote, trusted: str | None = None) -> None:
        self._mirror, self._remote, self._trusted = mirror, remote, trusted

    async def _settings(self, file: str) -> dict[str, str]:
        self._trusted = self._trusted or await self._mirror.fetch_from(self._remote, "HEAD")
        blob = f"--blob={self._trusted}:{file}"
        listed = await self._mirror.repository.git("config", "--no-includes", blob, "-z", "--list", check=False)
        return {key: value for key, _, value in (record.partition("\n") for record in listed.records)}

    async def submodule(self, path: str, commit: str) -> "Extras | None":
        """Fetches a submodule's commit. None if the base has no such submodule, or wants it left alone."""
        settings = await self._settings(".gitmodules")
        for key, value in settings.items():
            name, _, field = key.rpartition(".")
            wanted = f"{name}.url" in settings and settings.get(f"{name}.update") != "none"
            if field == "path" and value.rstrip("/") == path and wanted:
                remote = self._remote.sibling(settings[f"{name}.url"])
                try:
                    await self._mirror.fetch_from(remote, commit)
                except Outage:
                    raise
                except Problem as problem:
                    raise Refusal(f"The submodule {path} cannot be checked out. {problem}") from None
                return Extras(self._mirror, remote)
        return None

    async def download(self, treeish: str) -> None:
        await self._lfs("download Git LFS files from", "fetch", "origin", treeish)
        if treeish in (await self._mirror.refs()).values():
            listed = await self._mirror.repository.git("lfs", "ls-files", "--long", treeish)
            await asyncio.to_thread(self._show_to_jobs, re.findall(r"(?m)^[0-9a-f]{64}", listed.text))

    def _show_to_jobs(self, oids: list[str]) -> None:
        for oid in oids:
            shown = _lfs_path(self._mirror.fetched, oid)
            shown.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError, FileNotFoundError):
                shown.hardlink_to(_lfs_path(self._mirror.repository, oid))

    async def upload(self, commit: str) -> None:
        """Sends the LFS files of unpublished commits, which must be there before anything points at them."""
        repository = self._mirror.repository
        if not (await repository.layout(commit)).uses_lfs:
            return
        small = ("--objects", "--no-object-names", "--filter=blob:limit=1024")
        new = await repository.git("rev-list", *small, commit, "--not", "--alternate-refs")
        contents = await repository.read(new.text.split())
        oids = [file.name for content in contents.values() if (file := lfs_file(repository, content))]
        for start in range(0, len(oids), 500):
            await self._lfs("upload Git LFS files to", "push", "--object-id", "origin", *oids[start : start + 500])

    async def _lfs(self, doing: str, *args: str) -> None:
        if not shutil.which("git-lfs"):
            raise Refusal("The repository uses Git LFS, and git-lfs is not installed. Install it where Towline runs.")
        remote, config = self._remote, {"lfs.locksverify": "false", "lfs.transfer.maxretries": "2"}
        if url := (await self._settings(".lfsconfig")).get("lfs.url"):
            remote = remote.sibling(url)
            config["lfs.url"] = remote.url
        result = await remote.git(self._mirror.repository, "lfs", *args, config=config)
        if result.code:
            failure = remote.failure(doing, result)
            if isinstance(failure, Outage):
                raise failure
            raise Refusal(f"{failure} Git LFS must be turned on for the repository and hold every file that it names.")
