"""The git ref in which the state travels. Each commit is signed, and only ever follows the one before."""

import hmac
import re
from collections.abc import Mapping
from pathlib import Path

from towline.engine.serverless.workflow import SECRET
from towline.errors import Refusal
from towline.workspace.commits import Committer
from towline.workspace.remote import Remote
from towline.workspace.repository import Repository

REF = "refs/towline/state"
"""Not a branch, so that it starts no workflow and no clone fetches it."""
AUTHOR = "Towline <towline@localhost>"


class StateRef:
    def __init__(self, folder: Path, remote: Remote, secret: str, repository_id: int) -> None:
        self._git, self._remote = Repository(folder), remote
        self._secret, self._repository_id = secret, repository_id
        self._head: str | None = None
        self._offered: set[str] = set()
        """Commits whose push may have arrived, though no reply did."""
        self._blobs: dict[bytes, str] = {}

    def _signature(self, tree: str, parents: list[str]) -> str:
        """It covers the parent and the repository, so that neither an old state nor another project's can be put on."""
        signed = " ".join([REF, str(self._repository_id), tree, *parents])
        return hmac.new(self._secret.encode(errors="replace"), signed.encode(), "sha256").hexdigest()

    async def _tip(self) -> str | None:
        result = await self._remote.git(self._git, "ls-remote", "origin", REF)
        if result.code:
            raise self._remote.failure("read", result)
        return next((line.split("\t")[0] for line in result.text.split("\n") if line.endswith(f"\t{REF}")), None)

    async def read(self) -> dict[str, bytes]:
        """The files of the newest state, which the next `advance` builds on. Empty before the first run."""
        if (tip := await self._tip()) is None:
            self._head = None
            return {}
        if tip != self._head:
            result = await self._remote.git(self._git, "fetch", "--depth=1", "--no-tags", "origin", f"+{REF}:{REF}")
            if result.code:
                raise self._remote.failure("fetch from", result)
            tip = (await self._git.git("rev-parse", REF)).text
            await self._verify(tip)
            self._head = tip
        names = (await self._git.git("ls-tree", "-z", "--name-only", tip)).records
        found = await self._git.read([f"{tip}:{name}" for name in names])
        return {name: found[f"{tip}:{name}"] for name in names}

    async def _verify(self, commit: str) -> None:
        raw = (await self._git.git("cat-file", "-p", commit, check=False, limit=10_000)).text
        shape = r"tree (\w+)\n((?:parent \w+\n)*)author .*\ncommitter .*\n\n.*\n\nSignature: ([0-9a-f]{64})"
        found = re.fullmatch(shape, raw)
        if not found or not hmac.compare_digest(found[3], self._signature(found[1], found[2].split()[1::2])):
            raise Refusal(
                f"The state in {REF} ({commit[:7]}) is not signed with {SECRET}: it is forged, or the secret has "
                "changed. Nothing was done. Put back the last good commit or the old secret, "
                f"or start anew with `git push origin :{REF}`."
            )

    async def advance(self, files: Mapping[str, bytes], subject: str) -> bool:
        """False if somebody else has moved the ref since it was read. The push is never forced."""
        blobs = {content: self._blobs.get(content) or await self._git.store(content) for content in files.values()}
        self._blobs = blobs
        entries = "".join(f"100644 blob {blobs[content]}\t{name}\n" for name, content in files.items())
        tree = (await self._git.git("mktree", stdin=entries.encode())).text
        while True:
            parents = [self._head] if self._head else []
            message = f"{subject}\n\nSignature: {self._signature(tree, parents)}"
            commit = await Committer(self._git, AUTHOR).commit(tree, parents, message)
            self._offered.add(commit)
            result = await self._remote.git(self._git, "push", "origin", f"{commit}:{REF}")
            tip = await self._tip() if result.code else commit
            if tip == self._head:
                raise self._remote.failure("push to", result)
            if tip not in self._offered:
                return False
            self._head, self._offered = tip, set()
            if tip == commit:
                return True
