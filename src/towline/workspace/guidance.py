"""Finds what a repository tells contributors and agents."""

import asyncio
import posixpath
import re
from dataclasses import dataclass

from towline.workspace.repository import Repository

MAX_RULE_CHARACTERS = 24_000
MAX_FILE_BYTES = 512 * 1024
MAX_AGENT_FILES = 500
MAX_NAMED_FILES = 50
MAX_AGENT_BYTES = 4 * 1024 * 1024

_PLACES = ("", r"\.github/", r"\.gitea/", r"\.forgejo/", "docs?/")
_TEXT = r"(\.(md|markdown|rst|txt|adoc))?"
# For each kind of rule, the first pattern that matches a file wins.
_HOUSE_RULES = (
    (r"AGENTS\.md", r"CLAUDE\.md", r"\.claude/CLAUDE\.md", r"\.github/copilot-instructions\.md"),
    tuple(f"{place}CONTRIBUTING{_TEXT}" for place in _PLACES),
    tuple(f"{place}pull_request_template{end}" for end in (_TEXT, r"/[^/]+\.md") for place in _PLACES),
)
_CONFIG = r"(\.opencode/)?opencode\.jsonc?"
_AGENT_FILE = rf"{_CONFIG}|\.(opencode|claude|agents)/(agents?/.+\.md|skills?/.+)"
_WANTED = "|".join([_AGENT_FILE, *(pattern for kind in _HOUSE_RULES for pattern in kind)])
# Plain files only, so never a link.
_PLAIN_FILE = r"100\d+ blob (?P<oid>\w+) +(?P<size>\d+)\t"
_ENTRY = re.compile(rf"{_PLAIN_FILE}(?P<path>{_WANTED})", re.IGNORECASE)


@dataclass(frozen=True)
class Guidance:
    house_rules: dict[str, str]
    agent_files: dict[str, bytes]


async def read(repository: Repository, commit: str) -> Guidance:
    listing = await repository.git("ls-tree", "-r", "-z", "-l", commit)
    records = listing.out.decode(errors="replace").split("\0")
    rules, files = await asyncio.to_thread(_choose, records)
    contents = await repository.read([*rules.values(), *files.values()])
    if named := _named_in({path: contents[oid] for path, oid in files.items() if re.fullmatch(_CONFIG, path)}):
        more = await asyncio.to_thread(_find, named, records)
        contents |= await repository.read(list(more.values()))
        files |= more
    return Guidance(
        {path: _as_text(contents[oid]) for path, oid in rules.items()},
        {path: contents[oid] for path, oid in files.items()},
    )


def _named_in(configs: dict[str, bytes]) -> set[str]:
    """OpenCode's settings can take an agent's prompt from a file, by a path that starts at their own folder."""
    return {
        posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        for path, content in configs.items()
        for name in re.findall(r"\{file:([^{}]*)\}", content.decode(errors="replace"))
    }


def _find(paths: set[str], records: list[str]) -> dict[str, str]:
    entries = (re.match(_PLAIN_FILE + "(?P<path>.*)", line) for line in records if line.partition("\t")[2] in paths)
    found = [(entry["path"], entry["oid"]) for entry in entries if entry and int(entry["size"]) <= MAX_FILE_BYTES]
    return dict(found[:MAX_NAMED_FILES])


def _choose(records: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    entries = [
        entry
        for entry in map(_ENTRY.fullmatch, records)
        # Git can store a folder called "..", and these paths are written to disk again.
        if entry and int(entry["size"]) <= MAX_FILE_BYTES and ".." not in entry["path"].split("/")
    ]
    rules = {}
    for kind in _HOUSE_RULES:
        matches = (entry for pattern in kind for entry in entries if re.fullmatch(pattern, entry["path"], re.I))
        if best := next(matches, None):
            rules[best["path"]] = best["oid"]
    files: dict[str, str] = {}
    room = MAX_AGENT_BYTES
    # Shallow files first, so that a skill's data cannot crowd out settings and definitions.
    for entry in sorted(entries, key=lambda entry: entry["path"].count("/")):
        if re.fullmatch(_AGENT_FILE, entry["path"]) and int(entry["size"]) <= room and len(files) < MAX_AGENT_FILES:
            files[entry["path"]] = entry["oid"]
            room -= int(entry["size"])
    return rules, files


def _as_text(content: bytes) -> str:
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return text if len(text) <= MAX_RULE_CHARACTERS else f"{text[:MAX_RULE_CHARACTERS]}\n[the file goes on]"
