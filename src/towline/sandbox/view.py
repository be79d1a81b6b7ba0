"""The part of the host's files that every job of a repository sees, read-only."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from towline.errors import BadSetup
from towline.sandbox.toolchains import SYSTEM, installation, too_wide, within

ETC = (
    *("alternatives", "ld.so.cache", "localtime", "timezone", "os-release", "debian_version", "services", "protocols"),
    *("mime.types", "fonts", "terminfo", "java*", "maven", "mavenrc", "m2.conf", "python3*", "perl", "php", "R"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies", "chromium.d"),
    *("pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
)
# Looked for at the top of every folder that is shown.
CREDENTIALS = (
    *("credentials", "credentials.toml", "auth.json", ".env", ".netrc", ".git-credentials", ".git/config", ".pypirc"),
    *(".npmrc", "npmrc", "etc/npmrc", "local/etc/npmrc", "pip.conf", ".condarc", "condarc", "gradle.properties"),
    *("settings.xml", "conf/settings.xml", "settings-security.xml", "management/jmxremote.password"),
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gh", ".config/gcloud", ".config/opencode"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".m2/settings.xml", ".gradle/gradle.properties"),
    *(".local/share/opencode", ".local/share/uv/credentials", ".local/share/keyrings", ".claude", ".codex", ".gemini"),
)
# After `pip install`, this rewrites pyenv's shims. They are read-only inside, and the command would count as failed.
PYENV_HOOK = "pyenv.d/exec/pip-rehash.bash"


def daemon_python() -> Path:
    return Path(sys.executable).resolve()


class View:
    """`found` comes from searching the machine and gives way to `hidden`; `read` was asked for by name."""

    def __init__(self, found: Iterable[Path], read: Sequence[Path], hidden: Sequence[Path], home: Path) -> None:
        self._hidden = hidden
        asked = [_readable(path, hidden) for path in read]
        system = [path for path in SYSTEM if not path.is_symlink()]
        etc = [path for pattern in ETC for path in Path("/etc").glob(pattern)]
        wanted = [path for path in (*system, *etc, *found) if not within(path.resolve(), hidden)]
        self._links = [(str(path.readlink()), str(path)) for path in SYSTEM if path.is_symlink()]
        self._binds: dict[Path, Path] = {}
        self._covers: set[Path] = set()
        self._lay_out([*wanted, *asked, *_python(home)], asked)

    def _lay_out(self, wanted: list[Path], asked: list[Path]) -> None:
        """Each path appears under the name that was used for it and, since links lead there, under its real one."""
        sources = {name: path.resolve() for path in wanted if os.access(path, os.R_OK) for name in _names(path)}
        named = {path.resolve() for path in asked}
        for target in sorted(sources, key=lambda path: len(path.parts)):
            source = sources[target]
            if not self.shows(target):
                self._binds[target] = source
            elif source != target and target not in self._binds:
                continue  # The link is visible, and what it leads to has its own entry.
            secrets = [source / name for name in (*CREDENTIALS, PYENV_HOOK) if _is_credential(source, name)]
            for secret in (*self._hidden, *(path.resolve() for path in secrets if path.resolve() not in named)):
                if secret != source and secret.is_relative_to(source):
                    self._covers.add(target / secret.relative_to(source))

    def shows(self, path: Path) -> bool:
        for place in (path, *path.parents):
            if place in self._binds or (place in SYSTEM and place.is_symlink()):
                return True
            if place in self._covers:
                return False
        return False

    def arguments(self) -> Iterator[tuple[str, str, str]]:
        """Outer paths first. A cover is `("cover", kind, path)`, to be made an empty file or folder."""
        yield from (("--symlink", *link) for link in self._links)
        for target in sorted({*self._binds, *self._covers}, key=lambda path: (len(path.parts), path)):
            if target in self._binds:
                yield "--ro-bind-try", str(self._binds[target]), str(target)
            elif self.shows(target.parent) and os.access(target, os.F_OK):
                yield "cover", "folder" if target.is_dir() else "file", str(target)


def _is_credential(source: Path, name: str) -> bool:
    """A folder named `credentials` or `.env` is more likely code than a secret."""
    path = source / name
    return os.access(path, os.F_OK) and (path.is_file() or (name.startswith(".") and name != ".env"))


def _names(path: Path) -> tuple[Path, Path]:
    return Path(os.path.normpath(path.absolute())), path.resolve()


def _readable(path: Path, hidden: Sequence[Path]) -> Path:
    if not os.access(path, os.R_OK):
        raise BadSetup(f"sandbox.read: {path} does not exist or cannot be read. Correct it or take it out.")
    if path.resolve() in hidden or path.resolve() == Path("/") or within(path.resolve(), map(Path, ("/proc", "/dev"))):
        raise BadSetup(f"sandbox.read: {path} must stay out of a job's sight. List only the part that jobs need.")
    return path


def _python(home: Path) -> list[Path]:
    """The supervisor runs on it, so it is shown even if it was installed under a hidden folder."""
    libraries = [Path(os.__file__).parent, *Path(sys.base_prefix).glob("lib*/libpython3*")]
    found = [daemon_python(), *libraries, *installation(daemon_python().parent, home)]
    return [path for path in found if not too_wide(path, home)]
