"""A checkout's files as the detectors read them, and what each detector gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Argv = list[str]


@dataclass(frozen=True)
class Commands:
    tool: str
    setup: list[Argv] = field(default_factory=list)
    format: list[Argv] = field(default_factory=list)
    checks: list[Argv] = field(default_factory=list)
    env: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Project:
    root: Path

    def files(self, *patterns: str) -> list[str]:
        found = (path for pattern in patterns for path in sorted(self.root.glob(pattern)) if path.is_file())
        return list(dict.fromkeys(str(path.relative_to(self.root)) for path in found))

    def text(self, *patterns: str) -> str:
        return "\n".join((self.root / name).read_text("utf-8-sig", "replace") for name in self.files(*patterns))

    def table(self, name: str, parse: Callable[[str], Any]) -> "Manifest":
        try:
            return Manifest(parse(self.text(name)))
        except (ValueError, RecursionError):
            return Manifest(None)


@dataclass(frozen=True)
class Manifest:
    """Whatever is missing or of the wrong shape reads as empty: the project's own tools will say what is wrong."""

    value: Any

    def __getitem__(self, key: str) -> "Manifest":
        return Manifest(self.value.get(key) if isinstance(self.value, dict) else None)

    def names(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []

    def entries(self) -> list["Manifest"]:
        return [Manifest(entry) for entry in self.value] if isinstance(self.value, list) else []

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""
