"""Finds OpenCode 2, or fetches it."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from towline.errors import BadSetup
from towline.text.shorten import excerpt

PACKAGE = "@opencode/cli@2.2.5"
OLDEST = (2, 2)
_REMEDY = f"Install it with: npm install -g {PACKAGE}"


class NoOpenCode(BadSetup):
    """Missing, or too old. `install_opencode` mends both."""


@dataclass(frozen=True)
class Program:
    path: Path
    version: str

    def serving(self, port: int) -> list[str]:
        """The command for a server on loopback that ends with its standard input."""
        return [str(self.path), "serve", "--stdio", "--hostname", "127.0.0.1", "--port", str(port)]


@asynccontextmanager
async def on_the_host(
    argv: Sequence[str | Path], env: Mapping[str, str], cwd: str | Path | None = None
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Standard error joins standard output. The program and its group end with the block."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *argv, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT, start_new_session=True
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
        await process.communicate(b"")


async def _version(path: str, environ: Mapping[str, str]) -> str | None:
    with suppress(OSError, TimeoutError):
        async with on_the_host([path, "--version"], environ) as process, asyncio.timeout(30):
            printed, _ = await process.communicate(b"")
            if process.returncode == 0 and (found := re.search(r"\d+\.\d+\.\d+", printed.decode(errors="replace"))):
                return found[0]
    return None


async def find(tools: Path, environ: Mapping[str, str]) -> Program:
    """On `PATH`, where version 2 also goes by `opencode2`, and then among Towline's own tools."""
    fault = "OpenCode 2 is not installed"
    for folders in (environ.get("PATH", ""), tools / "node_modules" / ".bin"):
        for path in filter(None, (shutil.which(name, path=folders) for name in ("opencode", "opencode2"))):
            version = await _version(path, environ)
            if version and tuple(map(int, version.split("."))) >= OLDEST:
                return Program(Path(path).resolve(), version)
            fault = (
                f"{path} is OpenCode {version}, and Towline needs 2.2 or later" if version else f"{path} does not run"
            )
    raise NoOpenCode(f"{fault}. {_REMEDY}")


async def install(tools: Path) -> Path:
    if not (npm := shutil.which("npm")):
        raise BadSetup(f"Fetching OpenCode needs npm, which comes with Node.js. Then: npm install -g {PACKAGE}")
    tools.mkdir(parents=True, exist_ok=True)
    argv = [npm, "install", "--prefix", str(tools), "--save-exact", "--no-audit", "--no-fund", PACKAGE]
    async with on_the_host(argv, os.environ, cwd=tools) as process:
        printed, _ = await process.communicate(b"")
    program = tools / "node_modules" / ".bin" / "opencode"
    if process.returncode or not await _version(str(program), os.environ):
        raise BadSetup(f"npm could not fetch OpenCode. {_REMEDY}\n{excerpt(printed.decode(errors='replace'), 600)}")
    return program
