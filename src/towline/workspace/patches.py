"""Unified diffs, as a forge shows them."""

import codecs
import re

from towline.workspace.repository import Repository

MAX_BYTES = 100 * 1024 * 1024
_LANDMARK = re.compile(r"^diff --git |^\+\+\+ (.*)|^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


async def unified(repository: Repository, old: str, new: str, limit_bytes: int) -> str:
    config = {"core.quotePath": "false"}
    result = await repository.git("diff", "-M", f"{old}...{new}", "--", config=config, limit=limit_bytes)
    if not result.cut:
        return result.out.decode(errors="replace")
    # Whole lines only: half of a secret could no longer be scrubbed.
    whole_lines = result.out[: result.out.rfind(b"\n") + 1].decode(errors="replace")
    return f"{whole_lines}[the diff is cut here, at {limit_bytes} bytes]\n"


def shown_lines(patch: str) -> dict[str, set[int]]:
    shown: dict[str, set[int]] = {}
    path = None
    for found in _LANDMARK.finditer(patch):
        name, start, count = found.groups()
        if start is None and name is None:
            path = None
        elif name is not None:
            # Later lines like this are added text that starts with "++ ".
            path = path or _unquote(name).removeprefix("b/")
        elif path and count != "0":
            shown.setdefault(path, set()).update(range(int(start), int(start) + int(count or 1)))
    return shown


def _unquote(name: str) -> str:
    name = name.removesuffix("\t")
    if not name.startswith('"'):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
