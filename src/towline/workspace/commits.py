"""Makes commits in the operator's name, signed if there is a key."""

import os
import re
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from towline.errors import BadSetup
from towline.text import secrets
from towline.workspace import programs
from towline.workspace.repository import Repository

_REMEDY = "Point `work.signing_key` at an SSH private key or an exported GPG secret key, without a passphrase."


@dataclass(frozen=True)
class Committer:
    repository: Repository
    author: str
    sign_off: bool = False
    key: Path | None = None

    async def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        message = secrets.scrub(message).replace("\0", "").replace("\r\n", "\n").strip() or "Update"
        if self.sign_off and (trailer := f"Signed-off-by: {self.author}") not in message.split("\n"):
            message += f"\n\n{trailer}"
        name, _, email = self.author.rstrip("> ").rpartition("<")
        env = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email}
        env |= {"GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": email}
        command = ["commit-tree", tree, *(word for parent in parents for word in ("-p", parent))]
        text = f"{message}\n".encode(errors="replace")
        if not self.key:
            return (await self.repository.git(*command, env=env, stdin=text)).text
        async with _signing(self.key) as (config, more):
            result = await self.repository.git(
                *command, "-S", config=config, env=env | more, stdin=text, check=False, waiter="itself"
            )
        if result.code:
            raise BadSetup(f"The commit could not be signed: {result.complaint} {_REMEDY}")
        return result.text


@asynccontextmanager
async def _signing(key: Path) -> AsyncIterator[tuple[dict[str, str], dict[str, str]]]:
    """Git's settings and environment for signing with this key."""
    try:
        content = key.read_bytes()
    except OSError as error:
        raise BadSetup(f"The signing key cannot be read: {error.strerror}. {_REMEDY}") from None
    if content.isascii() and b"BEGIN PGP" not in content:
        # With an SSH agent, the file may hold just the public half.
        agent = {name: os.environ[name] for name in ["SSH_AUTH_SOCK"] if name in os.environ}
        yield {"gpg.format": "ssh", "user.signingKey": str(key.absolute())}, agent
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        env = {"GNUPGHOME": home}
        # The agent that gpg starts outlives it, and must not hold the workspace's lock.
        held = programs.held_locks.set(())
        try:
            taken = await programs.run(
                "gpg", "--import", "--batch", "--status-fd=1", stdin=content, env=env, check=False
            )
            if not (imported := re.search(r"IMPORT_OK \d+ (\w+)", taken.text)):
                raise BadSetup(f"The signing key is not one that gpg knows. {_REMEDY}")
            yield {"user.signingKey": imported[1]}, env
        finally:
            await programs.run("gpgconf", "--kill", "gpg-agent", env=env, check=False)
            programs.held_locks.reset(held)
