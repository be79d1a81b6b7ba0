"""What a workspace remembers between steps."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from towline.errors import Refusal
from towline.workspace import disk


@dataclass
class State:
    branch: str
    start: str
    """The commit that the workspace was made from."""
    trusted: str | None
    """The base commit whose submodule and LFS addresses count. None: the default branch's."""
    parents: list[str]
    """Of the next snapshot. More than one while a merge waits for its conflicts to be resolved."""
    own_merge: bool = False
    """The parent is a merge made here and not yet pushed."""
    snapshots: dict[str, str] = field(default_factory=dict)
    """The commits made on these parents, by tree and manner of signing."""
    offered: str | None = None
    """A snapshot whose push began and may have arrived."""
    conflicts: list[str] = field(default_factory=list)
    unmerged: list[str] = field(default_factory=list)
    """The sides of those conflicts, as index entries."""
    conflicted_tree: str | None = None
    prepared: str | None = None
    """The fingerprint of the last set-up that succeeded."""
    litter: list[str] = field(default_factory=list)
    """Patterns for what set-up left behind."""
    due: str | None = None
    """The tree that the folder must be given before anything else happens. Saved before the files are touched."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise Refusal("The ticket's workspace is missing or damaged. Start over with `/run --reset`.") from None

    def save(self, path: Path) -> None:
        disk.write(path, json.dumps(asdict(self)))

    def continue_from(self, parents: list[str], *, own_merge: bool = False) -> None:
        self.parents, self.own_merge = parents, own_merge
        self.snapshots, self.offered = {}, None

    def forget_conflicts(self) -> None:
        self.conflicts, self.unmerged, self.conflicted_tree = [], [], None
