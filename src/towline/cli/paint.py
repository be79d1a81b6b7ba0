"""Colour, where a terminal shows it."""

import os
import sys

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_STYLES = {
    "green": "running merged completed passed met approved scheduled",
    "yellow": "waiting paused flaky pending stale triggered should_fix",
    "red": "blocked failed failing error unmet missing must_fix fails_on_base",
    "dim": "closed not_running unconfigured skipped waived dropped gone nit",
}
STYLE_OF = {word: style for style, words in _STYLES.items() for word in words.split()}


def paint(text: str, style: str | None) -> str:
    is_wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and text and is_wanted else text
