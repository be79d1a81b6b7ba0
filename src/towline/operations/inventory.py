"""Finds configured checkouts on disk and registers them. It uses no network and starts nothing."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from towline.errors import BadSetup
from towline.home import Home
from towline.operations.reading import reading
from towline.settings.load import FILE_NAME, load
from towline.settings.model import ForgeSettings, Settings
from towline.settings.remote import is_committed, origin_of
from towline.store import repositories
from towline.store.database import Database
from towline.store.migrating import migrate

MAX_DEPTH, MAX_FOLDERS = 6, 10_000
SKIPPED = frozenset({"node_modules", "vendor", "build", "dist", "target"})


@dataclass
class Discovery:
    registered: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was passed over, and why."""


def _configs(root: Path, home: Home, notes: list[str]) -> Iterator[Path]:
    """Nearest first. A worktree or a submodule has a file for its `.git`, and is no checkout of its own."""
    queue = deque([(root, 0)])
    for _ in range(MAX_FOLDERS):
        if not queue:
            return
        folder, depth = queue.popleft()
        with suppress(OSError), os.scandir(folder) as listing:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
            if entries.get(".git") and FILE_NAME in entries:
                yield folder / FILE_NAME
            # Agents write in the workspaces under the home, so no file there may ever become settings.
            if depth < MAX_DEPTH and entries.get(".git", True):
                inner = (name for name in sorted(entries) if entries[name] and name[0] != "." and name not in SKIPPED)
                queue += [(folder / name, depth + 1) for name in inner if folder / name != home.path]
    if queue:
        notes.append(f"Stopped after {MAX_FOLDERS:,} folders. Give a narrower one to find the rest.")


def _vetted(config: Path) -> Settings:
    """A file that came with a clone may be anyone's. It must not choose where the token goes, or what runs here."""
    settings, origin = load(config), origin_of(config.parent)
    is_plain = settings.forge.api_url == ForgeSettings().api_url and not settings.notice
    # Towline serves only what its token can push to, so a plain file for its own origin is a maintainer's.
    if is_committed(config) and not (is_plain and origin and origin.repo == settings.repo):
        raise BadSetup(
            f"Left {config} out, as it came with the clone and names a forge, a repository or a command of its own. "
            "If you trust it, run `towline init` there."
        )
    return settings


def _register(connection: Connection, repo: str, config: Path, found: Discovery) -> None:
    known = next((Path(row.config) for row in repositories.registered(connection) if row.name == repo), None)
    if known is None or not os.access(known, os.F_OK):
        repositories.register(connection, repo, config)
        found.registered.append(repo)
    elif not known.samefile(config):
        found.notes.append(f"Left {config} out, as {repo} is registered with {known}.")


def discover(home: Home, root: Path) -> Discovery:
    root = root.expanduser().resolve()
    if not root.is_dir():
        raise BadSetup(f"{root} is not a folder. Give --discover one that holds your checkouts.")
    if root.is_relative_to(home.path):
        raise BadSetup(f"{root} holds Towline's own state. Give --discover a folder that holds your checkouts.")
    found, named = Discovery(), []
    for config in _configs(root, home, found.notes):
        try:
            named.append((_vetted(config).repo, config))
        except BadSetup as error:
            found.notes.append(str(error))
    if not named:
        found.notes.append(f"No checkout under {root} has a usable {FILE_NAME}. `towline init` writes one.")
        return found
    home.create()
    if (database := Database(home.database_url)).revision() is None:
        migrate(database)
    database.engine.dispose()
    with reading(home, write=True) as connection:
        assert connection
        for repo, config in named:
            _register(connection, repo, config, found)
    return found


def registered_configs(home: Home) -> dict[str, Path]:
    with reading(home) as connection:
        return {row.name: Path(row.config) for row in (repositories.registered(connection) if connection else [])}
