"""Starts jobs."""

import asyncio
import marshal
import os
import resource
import shutil
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path

from towline.errors import BadSetup, Problem
from towline.sandbox import diagnosis
from towline.sandbox.cleanup import to_the_end
from towline.sandbox.gauge import Gauge, most_threads
from towline.sandbox.job import WORKSPACE, Completed, Job, Mount
from towline.sandbox.layout import Confined, Launch, Unconfined
from towline.sandbox.process import OnOutput, Process
from towline.sandbox.scratch import scratch_folder, sweep
from towline.sandbox.space import Space
from towline.sandbox.wire import Switchboard, readable
from towline.settings.model import SandboxSettings

LINE_LIMIT = 16 * 1024 * 1024  # For callers that read a protocol from `Process.stdout` line by line.
START_SECONDS = 60
OPEN_FILES = 16384


class CannotStart(Problem):
    def __init__(self, said: str) -> None:
        super().__init__(f"The sandbox cannot start ({said}). Run `towline doctor`.")
        self.said = said


class Sandbox:
    """One repository's way to run agents and checks. Make it once: it works out its mounts on first use.

    `hidden` (Towline's home, the operator's checkout, key files) stays invisible even under a toolchain's folder.
    `forbidden` are values that no variable may carry in, besides the forge tokens in the daemon's environment.
    With `settings.enabled` false, jobs run unconfined through the same calls.
    """

    def __init__(self, settings: SandboxSettings, hidden: Sequence[Path] = (), forbidden: Sequence[str] = ()) -> None:
        self.confined = settings.enabled
        self.settings, self._hidden, self._forbidden = settings, tuple(hidden), tuple(forbidden)

    @cached_property
    def _layout(self) -> Confined | Unconfined:
        sweep()
        # Every connection of every job takes two of our descriptors, and the usual allowance is 1024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
        if self.confined:
            return Confined(self.settings, self._hidden, self._forbidden)
        return Unconfined(self.settings, self._forbidden)

    async def probe(self) -> None:
        """Raises `BadSetup`, with the way forward, unless jobs can run on this machine."""
        try:
            await self.run(Job(["/bin/sh", "-c", ""]), timeout=START_SECONDS)
        except CannotStart as error:
            bwrap = os.path.realpath(shutil.which("bwrap") or "bwrap")
            raise BadSetup(diagnosis.failing(diagnosis.Machine.this(), bwrap, error.said)) from error

    def inside(self, mount: Mount) -> Path:
        """Where a job finds this mount."""
        return mount.place if self.confined else mount.source

    def workspace_inside(self, workspace: Path) -> Path:
        """Where a job finds its workspace."""
        return WORKSPACE if self.confined else workspace

    def free_port(self) -> int:
        """A port for `Job.inward_port`."""
        with socket.create_server(("127.0.0.1", 0)) as taken:
            return int(taken.getsockname()[1])

    async def run(
        self,
        job: Job,
        stdin: bytes = b"",
        *,
        timeout: float,
        silence: float | None = None,
        on_output: OnOutput | None = None,
    ) -> Completed:
        """Runs a job to its end. `on_output`, plain or async, gets the text of both streams as it comes."""
        async with self.start(job) as process:
            return await process.complete(stdin, timeout, silence, on_output)

    @asynccontextmanager
    async def start(self, job: Job) -> AsyncIterator[Process]:
        """Runs a job for the length of the block. However that is left, the whole tree is gone afterwards."""
        _prepare_folders(job)
        stack = AsyncExitStack()
        try:
            yield await self._start(job, stack)
        finally:
            await to_the_end(stack.aclose())

    async def _start(self, job: Job, stack: AsyncExitStack) -> Process:
        held = ExitStack()
        stack.push_async_callback(asyncio.to_thread, held.close)  # Unconfined, it has a whole home to delete.
        launch = self._layout.launch(job, held)
        space = Space(self.settings.disk_mb, job.may_write) if job.may_write else None
        control, theirs = map(held.enter_context, socket.socketpair())
        path = held.enter_context(scratch_folder()) / "inward" if job.inward_port else None
        switchboard = Switchboard()
        stack.push_async_callback(switchboard.close)

        async def spawn(passed: list[int]) -> Process:
            process = Process(await _spawn(launch, passed, job.merge_output), control, path)
            stack.push_async_callback(process.close)
            return process

        with ExitStack() as given:
            passed, inward = [given.enter_context(theirs).fileno()], None
            if path:
                door = given.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
                passed.append(door.fileno())
                inward = (door.fileno(), job.inward_port)
            # Cancelled halfway, asyncio's own clean-up can wait for ever.
            process = await to_the_end(spawn(passed))
        # Through the socket, the job's arguments and variables stay out of the host's process list.
        order = {
            "argv": [os.fspath(word) for word in job.argv],
            "env": launch.env,
            "listen": [tuple(door) for door in launch.doors],
            "folders": list(launch.gauged),
            "inward": inward,
            "tasks": most_threads(self.settings),
        }
        received = await _hand_shake(process, control, marshal.dumps(order))
        for handler, descriptor in zip(launch.doors.values(), received, strict=False):
            switchboard.listen(socket.socket(fileno=descriptor), handler)
        if sys.platform == "linux":
            folders = received[len(launch.doors) :] or [os.open("/proc", os.O_RDONLY)]
            for folder in folders:
                held.callback(os.close, folder)
            process.watch(Gauge(self.settings, folders[0], 1 if self.confined else process.pid, folders[1:]).excess)
        if space:
            process.watch(space.excess)
        return process


def _prepare_folders(job: Job) -> None:
    if not job.argv:
        raise BadSetup("A command is empty. Give it a program to run.")
    for path in (job.workspace, *(mount.source for mount in job.mounts)):
        if path and not path.exists():
            raise Problem(f"{job.argv[0]} cannot start, because {path} is missing.")
    if job.cache:
        job.cache.mkdir(parents=True, exist_ok=True)


async def _spawn(launch: Launch, passed: list[int], merge_output: bool) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *launch.command,
        str(passed[0]),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT if merge_output else asyncio.subprocess.PIPE,
        pass_fds=[*passed, *launch.descriptors],
        # Some builds of Python find their own library only through this.
        env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ} | {"LC_ALL": "C.UTF-8"},
        cwd=launch.cwd,
        start_new_session=True,  # Ctrl-C is for the daemon, which then ends its jobs in order.
        limit=LINE_LIMIT,
    )


async def _hand_shake(process: Process, control: socket.socket, order: bytes) -> list[int]:
    """Gives the supervisor its order, and takes the sockets and folders that it opened for us."""
    control.setblocking(False)
    with suppress(OSError):
        async with asyncio.timeout(START_SECONDS):
            await asyncio.get_running_loop().sock_sendall(control, order)
            await readable(control)
        answer, descriptors, _, _ = socket.recv_fds(control, 1, 253)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if answer:
            return descriptors
    failed = await process.complete(b"", timeout=1)
    said = (failed.stderr + failed.stdout).strip().splitlines()
    raise CannotStart(said[-1] if said else f"exit code {failed.exit_code}")
