"""Adds values to a `towline.toml`, and changes nothing that a person wrote in it."""

import copy
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from towline.errors import BadSetup
from towline.settings.load import read_table, validated
from towline.settings.model import Settings

Values = Mapping[str, Any]
"""By dotted key, such as `work.checks`."""

HEADING = "# Towline's settings. Every key is optional, and no secret belongs here. `towline doctor` checks them.\n"
COMMENTS = {
    "mention": "calls Towline in a comment, as /run does",
    "authors": "only these people are obeyed",
    "agent.model": "one that `opencode models` lists",
    "agent.media_model": "describes images for the model",
    "work.base": "the branch to work from",
    "work.setup": "before the agent starts; argument lists, no shell",
    "work.format": "before each commit",
    "work.checks": "must pass before anything is pushed",
    "triage.auto": "triage every new issue",
    "triage.start": "start the clear ones unasked",
    "triage.addendum": "keep the findings in the issue's body",
    "merge.auto_kinds": "these may merge without a person",
}


def _put(table: dict[str, Any], key: str, value: object) -> None:
    *path, name = key.split(".")
    for part in path:
        table = table.setdefault(part, {})
    table[name] = value


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._table = read_table(path) or {}
        self.settings()
        self.added: dict[str, Any] = {}

    def get(self, key: str) -> Any:
        found: Any = self._table
        for part in key.split("."):
            found = None if found is None else found.get(part)
        return found

    def has(self, key: str) -> bool:
        return self.get(key) is not None

    def offer(self, values: Values) -> list[str]:
        """Takes those that are not set yet, or none if one is bad. Returns the keys that keep another value."""
        new = {key: value for key, value in values.items() if not self.has(key)}
        table = copy.deepcopy(self._table)
        for key, value in new.items():
            _put(table, key, value)
        validated(self.path, table)
        self._table = table
        self.added |= new
        return [key for key, value in values.items() if self.get(key) != value]

    def settings(self) -> Settings:
        return validated(self.path, self._table)

    def save(self) -> None:
        if not self.added:
            return
        before = self.path.read_bytes().decode("utf-8-sig") if self.path.exists() else HEADING
        document = tomlkit.parse(before.replace("\r\n", "\n").removesuffix("\n") + "\n")
        order = list(Settings.model_fields)
        for key in sorted(self.added, key=lambda key: order.index(key.partition(".")[0])):
            *path, name = key.split(".")
            table: Any = document
            for part in path:
                table = table.setdefault(part, tomlkit.table())
            table[name] = item = tomlkit.item(self.added[key])
            if key in COMMENTS and isinstance(table, Table | tomlkit.TOMLDocument):
                item.comment(COMMENTS[key])
        text = tomlkit.dumps(document)
        if tomllib.loads(text) != self._table:
            raise BadSetup(f"{self.path} cannot be added to as it is laid out. Set {', '.join(self.added)} by hand.")
        self.path.write_text(text, encoding="utf-8", newline="\r\n" if "\r\n" in before else "\n")
