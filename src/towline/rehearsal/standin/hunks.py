"""Finds a line in a file's patch."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class Place:
    side: str
    line: int
    header: int
    """Where its hunk starts in the patch."""
    position: int


def places(patch: str) -> Iterator[Place]:
    """Every line that can be commented on."""
    left = right = header = 0
    for position, text in enumerate(patch.split("\n")):
        if match := HEADER.match(text):
            left, right, header = int(match[1]), int(match[2]), position
        if text.startswith((" ", "+")):
            yield Place("RIGHT", right, header, position)
            right += 1
        if text.startswith((" ", "-")):
            yield Place("LEFT", left, header, position)
            left += 1


def locate(patch: str, side: str, line: int | None) -> Place | None:
    return next((place for place in places(patch) if (place.side, place.line) == (side, line)), None)


def excerpt(patch: str, place: Place) -> str:
    return "\n".join(patch.split("\n")[place.header : place.position + 1])
