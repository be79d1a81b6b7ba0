"""Finds the folders that the programs on the operator's PATH need, and no more of the machine than that."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")))
SHARED = tuple(map(Path, ("/tmp", "/var/tmp", "/opt", "/srv", "/mnt", "/etc", "/run", "/var", "/home")))
PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
# What an installation prefix consists of. Its other entries, such as Cargo's credentials.toml, stay out.
PREFIX_PARTS = (*PROGRAM_FOLDERS, "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
# Marks of installations that need all of their folder: conda, a JDK, Go, Maven, then pyenv, rbenv, asdf, mise, Volta.
WHOLE = ("conda-meta", "lib/modules", "pkg/tool", "bin/m2.conf", "shims", "tools/image")
STORES = ("/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew")
LINK_HOPS = 10


def within(path: Path, folders: Iterable[Path]) -> bool:
    text = f"{path}/"
    return any(text.startswith(f"{folder}/") for folder in folders)


def too_wide(folder: Path, home: Path) -> bool:
    """It holds all sorts of things besides a toolchain."""
    personal = (home, home / ".local" / "share", home / ".config", home / ".cache")
    real = folder.resolve()
    return real in SHARED or any(place.resolve().is_relative_to(real) for place in personal)


def installation(folder: Path, home: Path) -> list[Path]:
    """What the programs in `folder` need."""
    if store := next((Path(store) for store in STORES if folder.is_relative_to(store)), None):
        return [store, folder]
    if too_wide(folder, home):
        return []
    if "node_modules" in folder.parts:
        return [Path(*folder.parts[: folder.parts.index("node_modules") + 1])]
    prefix = folder.parent
    if folder.name not in PROGRAM_FOLDERS or too_wide(prefix, home):
        return [folder]
    if any(os.path.lexists(prefix / mark) for mark in WHOLE):
        return [prefix]
    return [prefix / part for part in PREFIX_PARTS]


def hops(link: Path) -> Iterator[Path]:
    for _ in range(LINK_HOPS):
        try:
            link = Path(os.path.normpath(link.parent.resolve() / link.readlink()))
        except OSError:
            return
        yield link


def needed_by(program: Path, home: Path) -> list[Path]:
    """A link to a lone file brings only that file, not whatever lies beside it."""
    packaged = program.parent.name in PROGRAM_FOLDERS or "node_modules" in program.parts
    return installation(program.parent, home) if packaged or within(program, map(Path, STORES)) else [program]


def toolchain_paths(folders: Iterable[Path], home: Path, hidden: Callable[[Path], bool]) -> list[Path]:
    """Follows links from folder to folder: a venv's python, pipx and uv tools, /usr/local/bin into /opt."""
    queue = list(dict.fromkeys(folders))
    found = [path for folder in queue for path in installation(folder, home)]
    for folder in queue:
        for target in (hop for link in _links(folder) for hop in hops(link)):
            if within(target, (*SYSTEM, Path("/etc"))) or not os.access(target, os.X_OK) or hidden(target):
                continue
            if target.is_file():
                found += needed_by(target, home)
                if target.parent.name == "bin" and target.parent not in queue:
                    queue.append(target.parent)
    return [path for path in dict.fromkeys(found) if not too_wide(path, home)]


def _links(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [Path(entry) for entry in entries if entry.is_symlink() and _leaves(folder, Path(entry))]
    return []


def _leaves(folder: Path, link: Path) -> bool:
    """Most links in a system folder only give a neighbour a second name."""
    return folder not in SYSTEM and len(link.readlink().parts) > 1


def uv_pythons(environ: Mapping[str, str], home: Path) -> list[Path]:
    """Put on PATH, they are found by uv although it installs new ones elsewhere."""
    data = Path(environ.get("XDG_DATA_HOME") or home / ".local" / "share")
    return sorted(Path(environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv" / "python").glob("*/bin"), reverse=True)
