"""What a row reports, and how it is printed."""

import statistics
import time
from dataclasses import dataclass

DELAYS = (0, 0.1)
"""Seconds added to each call to the forge."""
ONLY_WAITING = object()
"""Yielded by a row whose remainder takes long and uses little of the machine. The next rows then run beside it."""


@dataclass(frozen=True)
class Figure:
    measure: str
    value: str
    target: str = ""
    met: bool | None = None
    baseline: str = ""
    delay: float | None = None
    broken: bool = False

    def line(self, row):
        result = "**not run**" if self.broken else {True: "met", False: "**missed**", None: ""}[self.met]
        delay = "" if self.delay is None else f"{self.delay * 1000:.0f} ms"
        return f"| `{row}` | {' | '.join((self.measure, delay, self.value, self.baseline, self.target, result))} |"


def seconds(value):
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s" if value < 10 else f"{value:.0f} s"


def count(value):
    return f"{value:,.0f}"


def megabytes(value):
    return f"{value:.0f} MB"


def percent(value):
    return f"{value:.1%}"


def at_most(measure, value, limit, unit=seconds, **more):
    """With no limit, the figure is only reported."""
    if limit is None:
        return Figure(measure, unit(value), **more)
    return Figure(measure, unit(value), f"≤ {unit(limit)}", value <= limit, **more)


def beside(measure, value, name, baseline, factor, **more):
    shown = f"{seconds(value)} ({value / baseline:.2f}x)"
    return Figure(measure, shown, f"≤ {factor}x", value <= factor * baseline, f"{name}: {seconds(baseline)}", **more)


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def typical(measure, times):
    """The median, after one run that warms the caches."""
    return statistics.median([measure() for _ in range(times + 1)][1:])


def table(results):
    head = ["| Row | Measure | Delay | Towline | Baseline | Target | Result |", "|---" * 7 + "|"]
    return "\n".join(head + [figure.line(name) for name, figures in results.items() for figure in figures])
