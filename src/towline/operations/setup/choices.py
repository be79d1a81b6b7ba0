"""Turns what a person types, as a flag or an answer, into settings."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from towline.errors import BadSetup
from towline.settings.remote import parse_remote

PRESETS: dict[str, dict[str, Any]] = {
    "assist": {},
    "hands-off": {
        "triage.auto": True,
        "triage.start": True,
        "triage.addendum": True,
        "merge.auto_kinds": ["chore", "wiki", "test"],
    },
}
COMMAND_KEYS = ("work.setup", "work.format", "work.checks")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


class Dialogue(Protocol):
    def tell(self, subject: str, text: str, *, warning: bool = False) -> None: ...

    def ask(self, question: str, default: str, take: Callable[[str], object]) -> None:
        """Gives `take` the answer, asking again while it raises `BadSetup`. With nobody to ask, it gets the default."""


def parse_command(text: str) -> list[str]:
    """As a shell would split it, or a JSON list of arguments."""
    text = text.strip()
    try:
        words = json.loads(text) if text.startswith("[") else shlex.split(text)
    except (ValueError, RecursionError) as error:
        raise BadSetup(f"That command cannot be read ({error}). Write it as you would in a shell.") from None
    if not (words and all(isinstance(word, str) for word in words) and words[0]):
        raise BadSetup('A command needs a program, as in pytest -q or ["pytest", "-q"].')
    if not text.startswith("[") and re.search(r"[|&;<>$`*\n]", _QUOTED.sub("", text)):
        raise BadSetup(f"Commands run without a shell. To use one, write: sh -c {shlex.quote(text)}")
    return ["env", *words] if re.match(r"\w+=", words[0]) else list(words)


def parse_repo(text: str) -> dict[str, Any]:
    """From owner/name, or the repository's address."""
    if not (remote := parse_remote(text)):
        return {"repo": text.strip()}
    if remote.api_url("gitea"):
        raise BadSetup(f"For a repository on {remote.host}, give owner/name, with --forge and --api-url.")
    return {"repo": remote.repo}


def from_flags(flags: Mapping[str, str | tuple[str, ...] | None], *, no_checks: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, given in flags.items():
        if isinstance(given, str):
            values |= parse_repo(given) if key == "repo" else {key: given.strip()}
        elif given and key in COMMAND_KEYS:
            values[key] = [parse_command(command) for command in given]
        elif given:
            values[key] = " ".join(given).replace(",", " ").split()
    if "mention" in values:
        values["mention"] = f"@{values['mention'].removeprefix('@')}"
    if no_checks and values.setdefault("work.checks", []):
        raise BadSetup("--check and --no-checks contradict each other. Give one of them.")
    return values
