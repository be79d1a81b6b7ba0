"""What to run, and how it went."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from towline.sandbox.gateway import Gateway

# Editable installs and virtual environments record absolute paths, so every clone and copy appears at the same one.
WORKSPACE = Path("/workspace")
HOME = Path("/home/agent")
CACHE = Path("/cache")
PIP_FOLDER = ".towline-pip"

Ending = Literal["timeout", "silence", "memory", "processes", "disk"]


@dataclass(frozen=True)
class Mount:
    """A host file or folder that one job sees, even if it is hidden from others. Ask `Sandbox.inside` where."""

    source: Path
    target: Path | None = None
    """Default: the same path as on the host."""
    writable: bool = False

    @property
    def place(self) -> Path:
        return self.target or self.source.absolute()


@dataclass(frozen=True)
class Job:
    argv: Sequence[str]
    workspace: Path | None = None
    """The working directory, mounted at `WORKSPACE`. None gives an empty one."""
    writable: bool = True
    cache: Path | None = None
    """Where package managers keep downloads; made if missing. None gives an empty one that ends with the job."""
    mounts: Sequence[Mount] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    gateway: Gateway | None = None
    """An open gateway. The job reaches it at `gateway.base_url`."""
    host_ports: Sequence[int] = ()
    """Servers of our own on the host's 127.0.0.1, which the job reaches at the same address."""
    inward_port: int | None = None
    """From `Sandbox.free_port`. What the job serves there on 127.0.0.1 is reached through `Process.socket`."""
    merge_output: bool = False
    """Send standard error to standard output, in the order written."""
    path: Sequence[Path] = ()
    """Folders, as the job sees them, to put before the operator's PATH."""
    keep_pip_installs: bool = False
    """What pip installs outside a venv goes to `PIP_FOLDER` in the workspace, for later jobs that also set this.

    Python runs start-up code from there, so leave it off for an agent that judges somebody else's files.
    """

    @property
    def may_write(self) -> list[Path]:
        """The host's files and folders that it can change."""
        paths = [self.workspace if self.writable else None, self.cache, *(m.source for m in self.mounts if m.writable)]
        return [path for path in paths if path]


@dataclass(frozen=True)
class Completed:
    exit_code: int
    """As a shell gives it: 128 + N after signal N, 127 for a missing program, which `stderr` then names."""
    stdout: str
    stderr: str
    seconds: float
    ended: Ending | None = None
    """Set when Towline ended the job."""
    reason: str = ""
    """`ended` in words that follow a subject: "printed nothing for 900 s"."""

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.ended is None
