"""Added test code runs in one process with the old tests, so it may change only what it made itself."""

import re
from collections.abc import Sequence

from towline.workspace.weakening import shell
from towline.workspace.weakening.outline import Line, suffix_of
from towline.workspace.weakening.reach import braces, python
from towline.workspace.weakening.reach.languages import LANGUAGES

MAX_CHARACTERS = 1_000_000
_PATCH = re.compile(r"\w+(\.\w+)+ *=[^=]")


class Unreadable(Exception):
    """Says why."""


def beyond_its_own(path: str, family: str, before: str, after: str, added: Sequence[Line]) -> list[str]:
    """The added lines that change, or could change, something that the old tests use."""
    suffix = suffix_of(path)
    if (suffix == "py" or suffix in LANGUAGES) and max(len(before), len(after)) > MAX_CHARACTERS:
        raise Unreadable(f"it has over {MAX_CHARACTERS:,} characters")
    if suffix == "py":
        try:
            return python.faults(before, after)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Unreadable("it does not parse as the Python that Towline runs on") from error
    if suffix in LANGUAGES:
        return braces.faults(LANGUAGES[suffix], family, before, after)
    if family == "shell":
        return shell.rebindings(before, added)
    return [line.text for line in added if not line.indent and _PATCH.match(line.code)]
