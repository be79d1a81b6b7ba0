"""Where Towline keeps its state on this machine."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_state_path


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls) -> Self:
        return cls(Path(os.environ.get("TOWLINE_HOME") or user_state_path("towline")).expanduser().resolve())

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def sqlite_url(self) -> str:
        return f"sqlite:///{self.path / 'towline.db'}"

    @property
    def database_url(self) -> str:
        return os.environ.get("TOWLINE_DATABASE_URL") or self.sqlite_url

    @property
    def tools(self) -> Path:
        """Programs that Towline fetched for itself."""
        return self.path / "tools"

    def repository(self, repo: str) -> Path:
        return self.path / "repos" / repo

    def ticket(self, key: str) -> Path:
        repo, _, number = key.partition("#")
        return self.repository(repo) / "tickets" / number

    def log(self, key: str) -> Path:
        """What the ticket's agents and checks printed."""
        return self.ticket(key) / "activity.log"
