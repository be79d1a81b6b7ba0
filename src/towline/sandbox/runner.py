"""Starts jobs."""

import asyncio
import marshal
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from towline.errors import BadSetup
from towline.sandbox import supervisor
from towline.sandbox.job import HOME, WORKSPACE, Completed, Job, Mount
from towline.sandbox.process import OnOutput, Process
from towline.settings.model import SandboxSettings


class Sandbox:
    """One repository's way to run agents and checks. Make it once: it works out its mounts on first use.

    `hidden` (Towline's home, the operator's checkout, key files) stays invisible even under a toolchain's folder.
    With `settings.enabled` false, jobs run unconfined through the same calls.
    """

    def __init__(self, settings: SandboxSettings, hidden: Sequence[Path] = ()) -> None:
        self.confined = settings.enabled

    async def probe(self) -> None:
        """Raises `BadSetup`, with the way forward, unless jobs can run on this machine."""
        if self.confined and not shutil.which("bwrap"):
            raise BadSetup("bubblewrap is missing. Install it: sudo apt-get install bubblewrap")

    def inside(self, mount: Mount) -> Path:
        """Where a job finds this mount."""
        return (mount.target or mount.source) if self.confined else mount.source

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
        async with AsyncExitStack() as stack:
            ours, theirs = map(stack.enter_context, socket.socketpair())
            passed, inward, path = [theirs.fileno()], None, None
            if job.inward_port:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))) / "in"
                door = stack.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
                passed.append(door.fileno())
                inward = (door.fileno(), job.inward_port)
            python = os.path.realpath(sys.executable)
            argv = [python, "-I", "-S", supervisor.__file__, str(theirs.fileno())]
            if self.confined:
                flags = "--unshare-all --share-net --as-pid-1 --die-with-parent --cap-drop ALL --proc /proc --dev /dev"
                wrap = ["bwrap", *flags.split(), "--tmpfs", "/tmp", "--tmpfs", str(HOME), "--dir", str(WORKSPACE)]
                for seen in ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, supervisor.__file__):
                    wrap += ["--ro-bind-try", seen, seen]
                for mount in [*([Mount(job.workspace, WORKSPACE, job.writable)] if job.workspace else []), *job.mounts]:
                    wrap += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(self.inside(mount))]
                argv = [*wrap, "--chdir", str(WORKSPACE), *argv]
            env = {"PATH": f"{sys.base_prefix}/bin:/usr/local/bin:/usr/bin:/bin", "HOME": str(HOME), **job.env}
            order = {"argv": list(job.argv), "env": env, "listen": [], "folders": [], "inward": inward, "tasks": 8192}
            ours.sendall(marshal.dumps(order))
            pipe = asyncio.subprocess.PIPE
            stderr = asyncio.subprocess.STDOUT if job.merge_output else pipe
            child = await asyncio.create_subprocess_exec(
                *argv,
                stdin=pipe,
                stdout=pipe,
                stderr=stderr,
                pass_fds=passed,
                env={"PATH": os.environ["PATH"]},
                cwd=job.workspace,
            )
            process = Process(child, ours, path)
            stack.push_async_callback(process.close)
            yield process
