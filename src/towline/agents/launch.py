"""Finds an agent's program on the host, and works out what a sandbox must hold to run it."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from towline.agents.protocol import Request
from towline.errors import BadSetup, Problem, Refusal
from towline.sandbox import Job, Mount, Process, Sandbox
from towline.sandbox.toolchains import SYSTEM, hops, needed_by, within
from towline.text.shorten import excerpt

STDERR_BYTES = 2000
READ_ONLY_ROLES = ("triage", "plan")
EXPOSED = "login visible to the agent, so it gets no stranger's text"


def refuse_stranger(request: Request) -> None:
    """For a run whose login the agent's commands can read."""
    if request.stranger:
        raise Refusal(
            "This agent can read its own login, so it is not given a stranger's text. "
            f"Use OpenCode or an ACP preset, with an API key, for the {request.role} role."
        )


def _bring(file: Path, is_program: bool) -> tuple[Path, list[Path]]:
    """The path to use inside, and what must be mounted for it. A script comes without its neighbours."""
    home = Path.home()
    for hop in (file.parent.resolve() / file.name, *hops(file)):
        if (hop.parent.parent / "pyvenv.cfg").is_file():
            interpreter = [path for link in hops(hop.parent / "python") for path in needed_by(link, home)]
            return hop, [hop.parent.parent, *interpreter]
        if "node_modules" in hop.parts:
            return file.resolve(), needed_by(hop, home) + needed_by(file.resolve(), home)
    if within(file, SYSTEM) or (file.is_symlink() and str(file.parent) in os.get_exec_path()):
        return file, []
    if is_program and str(file.parent) not in os.get_exec_path():
        with file.open("rb") as content:
            if content.read(4) == b"\x7fELF":
                return file.resolve(), [file.resolve(), *needed_by(file.resolve(), home)]
    return file.resolve(), [file.resolve()]


def mountable(paths: Sequence[Path]) -> list[Path]:
    """Without what every sandbox shows anyway, and without links, on which nothing can be mounted."""
    return [path for path in paths if path.exists() and not path.is_symlink() and not within(path, SYSTEM)]


def locate(argv: Sequence[str], environ: Mapping[str, str], remedy: str) -> str:
    """The program's path. A relative path is left for the workspace to resolve."""
    program = str(Path(argv[0]).expanduser()) if argv[0].startswith("~") else argv[0]
    if "/" in program and not program.startswith("/"):
        return program
    if found := shutil.which(program, path=environ.get("PATH")):
        return str(Path(found).absolute())
    fault = "is not executable" if Path(program).is_absolute() and Path(program).exists() else "was not found"
    raise BadSetup(f"The agent's program {program} {fault}. {remedy}")


def _names_a_file(argument: str) -> bool:
    with suppress(OSError, ValueError):  # An argument may be a whole script.
        return argument.startswith("/") and not argument.startswith(("/dev/", "/proc/")) and Path(argument).is_file()
    return False


def job_for(request: Request, sandbox: Sandbox, argv: Sequence[str], mounts: Sequence[Mount] = ()) -> Job:
    """Files that `argv` names by absolute path come along read-only, wherever they lie."""
    arguments, needed = list(argv), list(request.readable)
    for index, argument in enumerate(argv):
        if sandbox.confined and _names_a_file(argument):
            file, brought = _bring(Path(argument), is_program=index == 0)
            arguments[index] = str(file)
            needed += mountable(brought)
    return Job(
        arguments,
        workspace=request.workspace,
        writable=request.role not in READ_ONLY_ROLES,
        cache=request.cache,
        mounts=[*map(Mount, dict.fromkeys(needed)), *mounts],
        env={"TOWLINE_ROLE": request.role},
        keep_pip_installs=request.role in ("dev", "fix"),
    )


def in_a_fixed_folder(job: Job, request: Request) -> Job:
    """Agents file a session under its working directory, so that must be the same in every run."""
    if job.workspace:
        return job
    (empty := request.state / "empty").mkdir(exist_ok=True)
    return replace(job, workspace=empty)


def failure_of(name: str, exit_code: int | None, reason: str, stderr: str) -> Problem:
    what = reason or (f"exited with code {exit_code}" if exit_code is not None else "stopped answering")
    return Problem(f"{name} {what}" + (f":\n{end}" if (end := excerpt(stderr, STDERR_BYTES).strip()) else ""))


@dataclass
class Running:
    process: Process
    stderr: asyncio.Task[bytes]

    async def failure(self, name: str) -> Problem:
        """Why the program hung up."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), 2)
        exit_code, reason = self.process.exit_code, self.process.reason
        self.process.end()
        await asyncio.wait([self.stderr], timeout=2)
        printed = self.stderr.result() if self.stderr.done() else b""
        return failure_of(name, exit_code, reason, printed.decode(errors="replace"))


async def _end_of(stream: asyncio.StreamReader) -> bytes:
    kept = b""
    while data := await stream.read(1 << 16):
        kept = (kept + data)[-16 * STDERR_BYTES :]
    return kept


@asynccontextmanager
async def launch(sandbox: Sandbox, job: Job) -> AsyncIterator[Running]:
    """Runs an agent that is spoken to, and keeps the end of its standard error."""
    async with sandbox.start(job) as process:
        stderr = asyncio.create_task(_end_of(process.stderr))
        try:
            yield Running(process, stderr)
        finally:
            stderr.cancel()
