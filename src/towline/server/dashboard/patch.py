"""Reads git's unified diff into files and numbered lines."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_NAME = re.compile(r'(?:(?:\+\+\+|---) "?[ab]/|rename to "?)(.+?)"?\t?')


class Line(NamedTuple):
    kind: Literal["added", "removed", "same", "hunk"]
    number: int | None
    text: str


@dataclass
class File:
    name: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files(patch: str) -> list[File]:
    found: list[File] = []
    old = new = 0
    in_header = True
    for text in patch.removesuffix("\n").split("\n"):
        if text.startswith("diff --git "):
            found.append(File(text.rpartition(" b/")[2]))
            in_header = True
        elif not found:
            continue
        elif hunk := _HUNK.match(text):
            old, new, in_header = int(hunk[1]), int(hunk[2]), False
            found[-1].lines.append(Line("hunk", None, text))
        elif in_header and (name := _NAME.fullmatch(text)):
            found[-1].name = name[1]
        elif in_header and text.startswith(("index ", "--- ", "+++ ")):
            continue
        elif in_header or not text.startswith(("+", "-", " ")):
            found[-1].lines.append(Line("hunk", None, text))
        elif text[0] == "-":
            found[-1].lines.append(Line("removed", old, text))
            old += 1
        else:
            found[-1].lines.append(Line("added" if text[0] == "+" else "same", new, text))
            old, new = old + (text[0] == " "), new + 1
    return found
