"""Runs git and a few other trusted programs on the host, with nothing of the operator's or a workspace's settings."""

import asyncio
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from towline.errors import BadSetup, Problem
from towline.text import secrets

# A hostile tree can make git wait for ever, on a named pipe called .gitignore for one.
TIMEOUT_SECONDS = 600
Waiter = Literal["itself", "its helpers"] | None
"""What may wait for ever: the program, or also its children, as for a server. None if it only computes."""

held_locks: ContextVar[tuple[int, ...]] = ContextVar("held_locks", default=())
"""Programs inherit these, so one that outlives a killed daemon keeps the next daemon out until it has finished."""


@dataclass(frozen=True)
class Result:
    code: int
    out: bytes
    errors: str
    cut: bool
    """The program was ended because it printed more than the limit."""

    @property
    def text(self) -> str:
        return self.out.decode(errors="replace").strip()

    @property
    def records(self) -> list[str]:
        """The output of `-z`."""
        return os.fsdecode(self.out).split("\0")[:-1]

    @property
    def complaint(self) -> str:
        return one_line(self.errors)


def one_line(said: str) -> str:
    """A program's or a server's words, fit for an error message."""
    return " ".join(secrets.scrub(said).split())[:800]


def as_records(records: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{record}\0" for record in records))


def printable(path: str) -> str:
    """File names need not be UTF-8, but what is stored and posted must be."""
    return os.fsencode(path).decode(errors="replace")


def git_environment(config: Mapping[str, str]) -> dict[str, str]:
    """Settings travel in the environment, where other users of the machine cannot read them."""
    config = {"core.hooksPath": os.devnull, "gc.auto": "0", "maintenance.auto": "false", **config}
    env = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ATTR_NOSYSTEM": "1"}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_CONFIG_COUNT": str(len(config))}
    for number, (key, value) in enumerate(config.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


@cache
def _tether(program: str, path: str, waiter: Waiter) -> tuple[str, ...]:
    """Words that make the program end with the daemon. Left waiting, it would hold a workspace's lock for ever."""
    if waiter is None:
        return ()
    # With no time limit, all that `timeout` does is to pass the signal on to its whole process group.
    signalling = ("TERM", "timeout", "--kill-after=1", "0") if waiter == "its helpers" else ("KILL",)
    tether = (shutil.which("setpriv", path=path) or "", "--pdeathsig", *signalling)
    # BusyBox has programs of these names without the options.
    works = tether[0] and subprocess.run([*tether, "true"], capture_output=True, check=False).returncode == 0
    return tether if works and shutil.which(program, path=path) else ()


async def run(
    *argv: str,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: bytes = b"",
    limit: int | None = None,
    timeout: float = TIMEOUT_SECONDS,
    check: bool = True,
    waiter: Waiter = "itself",
) -> Result:
    pipe = asyncio.subprocess.PIPE
    try:
        child = await asyncio.create_subprocess_exec(
            *_tether(argv[0], os.environ.get("PATH", os.defpath), waiter),
            *argv,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=cwd,
            env={"PATH": os.environ.get("PATH", os.defpath), "HOME": "/nonexistent", "LC_ALL": "C", **(env or {})},
            pass_fds=held_locks.get(),
            start_new_session=True,
            limit=1 << 20,
        )
    except FileNotFoundError as error:
        if error.filename != argv[0]:
            raise Problem(f"{error.filename} was deleted while Towline was using it. Try again.") from None
        raise BadSetup(f"{argv[0]} is not installed. Install it where Towline runs.") from None
    try:
        async with asyncio.timeout(timeout):
            result = await _exchange(child, stdin, limit)
    except TimeoutError:
        raise Problem(f"{argv[0]} {argv[1]} did not finish in {timeout:.0f} s and was ended.") from None
    finally:
        if child.returncode is None:
            _end(child)
            await child.communicate()
    if check and result.code and not result.cut:
        raise Problem(f"{argv[0]} {argv[1]} failed: {result.complaint}")
    return result


async def _exchange(child: asyncio.subprocess.Process, stdin: bytes, limit: int | None) -> Result:
    assert child.stdin and child.stdout and child.stderr
    child.stdin.write(stdin)
    child.stdin.close()

    async def read(stream: asyncio.StreamReader) -> tuple[bytes, bool]:
        kept, cut = bytearray(), False
        while chunk := await stream.read(1 << 20):
            kept += chunk
            if limit is not None and len(kept) > limit:
                del kept[limit:]
                cut = True
                _end(child)
        return bytes(kept), cut

    (out, cut), errors = await asyncio.gather(read(child.stdout), child.stderr.read())
    return Result(await child.wait(), out, errors.decode(errors="replace"), cut)


def _end(child: asyncio.subprocess.Process) -> None:
    if child.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
