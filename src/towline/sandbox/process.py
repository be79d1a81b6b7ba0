"""A running job, seen from the daemon."""

import asyncio
import codecs
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from socket import SHUT_RDWR, SocketType

from towline.overlapping import set_within
from towline.sandbox.job import Completed, Ending
from towline.sandbox.output import Ends

OnOutput = Callable[[str], Awaitable[None] | None]
Excess = Callable[[], tuple[Ending, str] | None]
GRACE_SECONDS = 10
WATCH_SECONDS = 0.2


class Process:
    """Read `stdout` and `stderr` (or set `Job.merge_output`): a program stalls once nobody takes what it prints."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    socket: Path | None
    """The Unix socket that leads to `Job.inward_port`. Until the job listens, connections to it are closed at once."""

    def __init__(self, child: asyncio.subprocess.Process, control: SocketType, inward: Path | None) -> None:
        assert child.stdin and child.stdout
        self.stdin, self.stdout, self.stderr = child.stdin, child.stdout, child.stderr or asyncio.StreamReader()
        if not child.stderr:
            self.stderr.feed_eof()
        self.socket = inward
        self.ended: Ending | None = None
        self.reason = ""
        self.pid = child.pid
        self._child = child
        self._closing = asyncio.Event()
        self._watchers: list[asyncio.Task[None]] = []
        self._control = control
        self._started = self._heard = time.monotonic()

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""
        code = self._child.returncode
        return code if code is None or code >= 0 else 128 - code

    async def wait(self) -> int:
        """The exit code, once the program and all that it started are gone."""
        await self._child.wait()
        assert self.exit_code is not None
        return self.exit_code

    def end(self, ending: Ending | None = None, reason: str = "") -> None:
        """Kills the whole tree. `wait` tells when that is done."""
        if self.exit_code is None and not self.ended:
            self.ended, self.reason = ending, reason
        with suppress(OSError):
            self._control.shutdown(SHUT_RDWR)

    def watch(self, excess: Excess) -> None:
        self._watchers.append(asyncio.create_task(self._watch(excess)))

    async def _watch(self, excess: Excess) -> None:
        while not self.ended:
            if await set_within(self._closing, WATCH_SECONDS):
                return
            if found := await asyncio.to_thread(excess):
                self.end(*found)

    async def close(self) -> None:
        self.end()
        self._closing.set()
        # Closing the pipes lets `wait` return although output is unread.
        transport = self._child._transport  # type: ignore[attr-defined]
        for descriptor in (1, 2):
            if pipe := transport.get_pipe_transport(descriptor):
                pipe.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._child.wait(), GRACE_SECONDS)
        transport.close()
        await self._child.wait()
        if self._watchers:
            await asyncio.wait(self._watchers)

    async def complete(
        self, stdin: bytes, timeout: float, silence: float | None = None, on_output: OnOutput | None = None
    ) -> Completed:
        """Feeds the program and collects what it prints until it exits or runs out of time."""
        out, err = Ends(), Ends()
        self.stdin.write(stdin)
        self.stdin.close()
        clock = asyncio.create_task(self._keep_time(timeout, silence))
        readers = [
            asyncio.create_task(self._collect(stream, ends, on_output))
            for stream, ends in ((self.stdout, out), (self.stderr, err))
        ]
        try:
            await asyncio.gather(*readers)
            exit_code = await self.wait()
        finally:
            for task in (clock, *readers):
                task.cancel()
        return Completed(exit_code, out.text(), err.text(), time.monotonic() - self._started, self.ended, self.reason)

    async def _collect(self, stream: asyncio.StreamReader, ends: Ends, on_output: OnOutput | None) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        while data := await stream.read(1 << 16):
            self._heard = time.monotonic()
            ends.add(data)
            if on_output and (text := decoder.decode(data)) and (pending := on_output(text)) is not None:
                await pending

    async def _keep_time(self, timeout: float, silence: float | None) -> None:
        while (left := self._started + timeout - time.monotonic()) > 0:
            patience = left if silence is None else self._heard + silence - time.monotonic()
            if patience <= 0:
                self.end("silence", f"printed nothing for {silence:g} s")
                break
            await asyncio.sleep(min(left, patience))
        else:
            self.end("timeout", f"did not finish within {timeout:g} s")
        # Unconfined, a process that got away may hold the pipes open for ever.
        await asyncio.sleep(GRACE_SECONDS)
        await self.close()
