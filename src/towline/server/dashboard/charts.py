"""Where the bars of a chart go. Lengths are percentages, so a chart fits any width without its text being scaled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Bar:
    place: int
    label: str
    value: float
    share: float


@dataclass(frozen=True)
class Chart:
    bars: tuple[Bar, ...]
    top: float
    """The end of the axis. Its half is a round number too."""


def series(rows: Sequence[Mapping[str, Any]], label: str, value: str) -> list[tuple[str, float]]:
    return [(row[label], row[value]) for row in rows]


def chart(values: Sequence[tuple[str, float]], *, least: float) -> Chart:
    """`least` is the shortest axis, which keeps a count's axis to whole numbers."""
    top = _round_up(max([least, *(value for _, value in values)]))
    bars = (Bar(place, label, value, round(100 * value / top, 2)) for place, (label, value) in enumerate(values))
    return Chart(tuple(bars), top)


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    steps = (1, 2, 4, 6, 8, 10) if unit == 1 else (1, 2, 3, 4, 5, 6, 8, 10)
    return next(step * unit for step in steps if step * unit >= value)
