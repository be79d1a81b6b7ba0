"""The base commit's skills and agent definitions, as files that an agent can be shown."""

import posixpath
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from towline.text.shorten import one_line
from towline.text.visible import printable

MAX_LISTED = 100
_SKILL = re.compile(r"\.(?:opencode|claude|agents)/skills?/(.+)")
_DESCRIPTION = re.compile(r"^description:[ \t]*+(?:[>|][+-]?)?(.*(?:\n[ \t].*)*+)", re.MULTILINE)


def as_text(content: bytes) -> str:
    return printable(content.decode(errors="replace"))


def skills_in(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """By their paths in one folder of skills."""
    return {
        skill[1]: content if b"\0" in content else as_text(content).encode()
        for path, content in files.items()
        if posixpath.normpath(path) == path and (skill := _SKILL.fullmatch(path))
    }


def listing(skills: Mapping[str, bytes]) -> str:
    lines = []
    for path, content in skills.items():
        if posixpath.basename(path) == "SKILL.md":
            described = _DESCRIPTION.search(as_text(content).partition("\n---")[0])
            lines.append(one_line(f"- {printable(path)}: {described[1] if described else ''}", 400))
    return "\n".join(lines[:MAX_LISTED])


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for path, content in files.items():
        # Two skill folders may use one name, once for a file and once for a folder.
        with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
            (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(0o755 if content.startswith(b"#!") else 0o644)
