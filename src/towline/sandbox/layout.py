"""Turns a job into a command line: inside bubblewrap, or bare."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from towline.errors import BadSetup
from towline.sandbox import diagnosis
from towline.sandbox.addresses import Endpoint
from towline.sandbox.environment import Environment
from towline.sandbox.job import CACHE, HOME, PIP_FOLDER, WORKSPACE, Job, Mount
from towline.sandbox.network import HOSTNAME, Network
from towline.sandbox.scratch import scratch_folder
from towline.sandbox.toolchains import too_wide, toolchain_paths, uv_pythons, within
from towline.sandbox.view import View, daemon_python
from towline.sandbox.wire import Handler
from towline.settings.model import SandboxSettings

SUPERVISOR = Path(__file__).with_name("supervisor.py")
SUPERVISOR_INSIDE = Path("/run/towline/supervisor.py")
ISOLATION = "--unshare-all --unshare-user --as-pid-1 --die-with-parent --new-session --cap-drop ALL"


@dataclass(frozen=True)
class Launch:
    command: list[str]
    """Starts the supervisor, once its control socket's number is added."""
    env: dict[str, str]
    cwd: Path = Path("/")
    descriptors: Sequence[int] = ()
    doors: Mapping[Endpoint, Handler] = field(default_factory=dict)
    gauged: Sequence[str] = ()
    """The sandbox's /proc, then its folders that live in memory."""


def _search_path(environ: Mapping[str, str], home: Path) -> list[Path]:
    entries = map(Path, environ.get("PATH", os.defpath).split(os.pathsep))
    return list(dict.fromkeys([*filter(Path.is_absolute, entries), *uv_pythons(environ, home)]))


def _joined(folders: Sequence[Path]) -> str:
    return os.pathsep.join(map(str, folders))


class Confined:
    def __init__(self, settings: SandboxSettings, hidden: Sequence[Path], forbidden: Sequence[str]) -> None:
        if not (bwrap := shutil.which("bwrap")):
            raise BadSetup(diagnosis.missing(diagnosis.Machine.this()))
        home = Path.home()
        # These names are taken inside, so the host's folders of the same name cannot be shown.
        hidden = [*(path.resolve() for path in hidden), WORKSPACE, CACHE]

        def is_hidden(path: Path) -> bool:
            return within(path.resolve(), hidden)

        self._network = Network(settings.hosts, os.environ)
        self._environment = Environment(settings, os.environ, home, self._network.proxy, forbidden)
        folders = [folder for folder in _search_path(os.environ, home) if os.access(folder, os.X_OK)]
        found = toolchain_paths([folder for folder in folders if not is_hidden(folder)], home, is_hidden)
        found += [path for path in self._environment.paths if not too_wide(path, home)]
        self._view = View(found, settings.read, hidden, home)
        self._path = [folder for folder in folders if self._view.shows(folder.resolve())]
        # Not root inside: tar would try to change owners, and PostgreSQL and Chromium would refuse to start.
        user, group = os.getuid() or 1000, os.getgid() or 1000
        self._command = [bwrap, *ISOLATION.split(), "--uid", str(user), "--gid", str(group), "--hostname", HOSTNAME]
        self._command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", str(HOME)]
        if os.getuid() == 0:  # The kernel lets the real root write its settings, even without capabilities.
            self._command += ["--ro-bind", "/proc/sys", "/proc/sys"]
        self._etc = {
            Path("/etc/passwd"): f"agent:x:{user}:{group}::{HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
            Path("/etc/group"): f"agent:x:{group}:\nnogroup:x:65534:\n",
            Path("/etc/hosts"): self._network.hosts_file(),
            Path("/etc/nsswitch.conf"): "passwd: files\ngroup: files\nhosts: files\n",
        }

    def launch(self, job: Job, stack: ExitStack) -> Launch:
        command, descriptors, sealed = list(self._command), [], ["/"]

        def data(text: str) -> str:
            file = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            os.pwrite(file.fileno(), text.encode(), 0)
            descriptors.append(file.fileno())
            return str(file.fileno())

        # Cargo also reads /.cargo, where a job cannot change it for the next one.
        for path, text in (self._etc | self._environment.files(HOME, CACHE, Path("/.cargo"))).items():
            command += ["--file", data(text), str(path)]
        for option, source, target in self._view.arguments():
            if option != "cover":
                command += [option, source, target]
            elif source == "folder":
                command += ["--tmpfs", target]
                sealed.append(target)
            else:  # Maven refuses an empty file.
                command += ["--ro-bind-data", data("<settings/>" if target.endswith(".xml") else ""), target]
        gauged = ["/proc", "/dev", "/tmp", str(HOME)]
        mounts = [Mount(SUPERVISOR, SUPERVISOR_INSIDE), *job.mounts]
        for folder, place, writable in ((job.workspace, WORKSPACE, job.writable), (job.cache, CACHE, True)):
            if folder:
                mounts.append(Mount(folder, place, writable))
            else:
                command += ["--tmpfs", str(place)]
                gauged.append(str(place))
        for mount in sorted(mounts, key=lambda mount: len(mount.place.parts)):
            command += ["--bind" if mount.writable else "--ro-bind", str(mount.source.absolute()), str(mount.place)]
        command += [word for target in sealed for word in ("--remount-ro", target)]
        command += ["--chdir", str(WORKSPACE), str(daemon_python()), "-I", "-S", str(SUPERVISOR_INSIDE)]
        # With the system's folders read-only, pip falls back to the "user" ones.
        user_base = WORKSPACE / PIP_FOLDER if job.keep_pip_installs else HOME / ".local"
        search = _joined([*job.path, user_base / "bin", *self._path])
        env = self._environment.variables(search, HOME, CACHE, {"PYTHONUSERBASE": str(user_base), **job.env})
        doors = self._network.doors([*job.host_ports, *([job.gateway.port] if job.gateway else [])])
        return Launch(command, env, descriptors=descriptors, doors=doors, gauged=gauged)


class Unconfined:
    def __init__(self, settings: SandboxSettings, forbidden: Sequence[str]) -> None:
        self._environment = Environment(settings, os.environ, Path.home(), None, forbidden)
        self._path = _search_path(os.environ, Path.home())

    def launch(self, job: Job, stack: ExitStack) -> Launch:
        scratch = stack.enter_context(scratch_folder())
        home, cache, empty = scratch / "home", (job.cache or scratch / "cache").absolute(), scratch / "workspace"
        for folder in (home, empty, scratch / "tmp"):
            folder.mkdir()
        for path, text in self._environment.files(home, cache, cache / "cargo").items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        for mount in job.mounts:
            if mount.place.is_relative_to(HOME) and mount.target:  # Programs find these through $HOME.
                link = home / mount.place.relative_to(HOME)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(mount.source.absolute())
        extra = {"TMPDIR": str(scratch / "tmp"), **job.env}
        env = self._environment.variables(_joined([*job.path, *self._path]), home, cache, extra)
        return Launch([str(daemon_python()), "-I", "-S", str(SUPERVISOR)], env, cwd=job.workspace or empty)
