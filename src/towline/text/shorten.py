"""Fits text into a limit. Scrub first: a cut can leave a part of a secret too short to be recognised."""

import re
from collections.abc import Iterator
from itertools import islice

from towline.text.layout import TooIntricate, fence_closer, fenced, pieces, plain_lines
from towline.text.secrets import scrub
from towline.text.visible import JOINER, printable

NOTICE = "\n\n… (shortened)"
GAP = "[…]\n"

_LINE_CHARS = 500
_LINES_BEFORE, _LINES_AFTER = 3, 12
_HITS_PER_SIGN = 5000
# Searching for a literal is many times faster than for a pattern, and a log can have 100 MB.
_SIGNS = (
    "FAIL", "ERR", "rror:", "rror ", "rror[", "[error]", "Error", "rror\x1b", " failed", "panic", "Traceback",
    "Exception", "not ok", "fatal:", "\nE  ", "✖", "●",
)  # fmt: skip
_FAILURE = re.compile(
    r"\b(?:FAIL(?:ED|URES?)?|ERRORS?|ERR!|[Ee]rror(?: \w+|\[\w+\])?:|panic(?::|ked)|Traceback|fatal:)(?!\w)"
    r"|(?:Error|Exception)(?::|$)|##\[error\]|\b[1-9]\d* failed|^\s*(?:not ok|E  |✖|●)"
)
_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ")


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _head(text: str, limit_bytes: int) -> str:
    limit_bytes = max(0, limit_bytes)
    return text[:limit_bytes].encode(errors="replace")[:limit_bytes].decode(errors="ignore")


def _still_defused(text: str) -> str:
    return JOINER.join(map(printable, text.split(JOINER)))


def _closed_head(markdown: str, limit_bytes: int) -> str:
    length = len(_head(markdown, limit_bytes))
    kept = ""
    folds = 0
    for kind, text in pieces(markdown):
        if len(kept) + len(text) > length:
            # Half a code span is no longer code, and a mention in it would act.
            kept += text[: length - len(kept)] if kind in ("text", "code") else ""
            break
        kept += text
        if kind == "tag":
            folds += text.lower().startswith("<details") - text.lower().startswith("</details")
    return kept + fence_closer(kept) + "\n\n</details>" * folds


def _cut(markdown: str, limit_bytes: int) -> str:
    room = limit_bytes - _size(NOTICE)
    for attempt in range(8):
        if room <= 0:
            break
        short = _closed_head(markdown, room) + NOTICE
        if (excess := _size(short) - limit_bytes) <= 0:
            return short
        room -= excess if attempt < 2 else max(excess, room // 2)
    return _head(NOTICE.lstrip(), limit_bytes)


def shorten(text: str, limit_bytes: int) -> str:
    """At most that many bytes of UTF-8, ending in a notice if anything was left out."""
    if len(text) <= limit_bytes and _size(text) <= limit_bytes:
        return text
    # Some text past the cut is needed to tell whether the cut falls inside a code span.
    markdown = plain_lines(text[: 2 * limit_bytes + 1000]).encode(errors="replace").decode()
    try:
        return _cut(markdown, limit_bytes)
    except TooIntricate:
        return _cut(fenced(markdown), limit_bytes)


def one_line(text: str, limit_chars: int) -> str:
    line = " ".join(_still_defused(text).split())
    return line if len(line) <= limit_chars else (line[: max(0, limit_chars - 1)].rstrip() + "…")[:limit_chars]


def _line_at(log: str, start: int) -> tuple[str, int]:
    """The line as a terminal would leave it, and where the next one starts."""
    end = log.find("\n", start) + 1 or len(log)
    redrawn = log.rfind("\r", start, max(start, end - 3)) + 1 or start
    line = _TIMESTAMP.sub("", scrub(_still_defused(log[redrawn : min(end, redrawn + 8 * _LINE_CHARS)]))).rstrip()
    if len(line) > _LINE_CHARS:
        ending = scrub(_still_defused(log[max(redrawn, end - 8 * _LINE_CHARS) : end])).rstrip()
        line = f"{line[: _LINE_CHARS // 2]} … {ending[-_LINE_CHARS // 2 :]}"
    return line + "\n", end


def _starts_before(log: str, at: int) -> Iterator[int]:
    while at > 0:
        yield (at := log.rfind("\n", 0, at - 1) + 1)


def _failures(log: str) -> Iterator[int]:
    starts = set()
    for sign in _SIGNS:
        at = 0
        for _ in range(_HITS_PER_SIGN):
            if (at := log.find(sign, at)) < 0:
                break
            starts.add(log.rfind("\n", 0, at + 1) + 1)
            if (at := log.find("\n", at + 1)) < 0:
                break
    return (start for start in sorted(starts) if _FAILURE.search(_line_at(log, start)[0]))


def _around_failures(log: str) -> Iterator[int]:
    for start in _failures(log):
        yield start
        yield from islice(_starts_before(log, start), _LINES_BEFORE)
        for _ in range(_LINES_AFTER):
            if not 0 < (start := log.find("\n", start) + 1) < len(log):
                break
            yield start


def excerpt(log: str, limit_bytes: int) -> str:
    """The first failures of a test or CI log with their surroundings, and its end; printable and scrubbed."""
    # After the failing step, GitHub Actions logs a clean-up that would pass for the end.
    if (error := log.rfind("##[error]")) >= 0 and (cleanup := log.find("Post job cleanup.", error)) >= 0:
        log = log[: log.rfind("\n", 0, cleanup) + 1]
    if _size(log[: limit_bytes + 1]) <= limit_bytes and _size(whole := scrub(_still_defused(log))) <= limit_bytes:
        return whole
    chosen: dict[int, tuple[str, int]] = {}
    spent = _size(GAP)
    for starts, share in (
        (_starts_before(log, len(log)), 0.35),
        (_around_failures(log), 1),
        (_starts_before(log, len(log)), 1),
    ):
        for start in starts:
            if start in chosen:
                continue
            line, end = _line_at(log, start)
            apart = end != len(log) and end not in chosen and next(_starts_before(log, start), -1) not in chosen
            if spent + (cost := _size(line) + apart * _size(GAP)) > limit_bytes * share:
                break
            chosen[start] = line, end
            spent += cost
    if not chosen:
        return _head(_line_at(log, next(_starts_before(log, len(log)), 0))[0], limit_bytes)
    lines, done = [], 0
    for start, (line, end) in sorted(chosen.items()):
        lines.append(GAP * (start > done) + line)
        done = end
    # A private key is known by its first line, so the lines are scrubbed once more together.
    return _head(scrub("".join(lines)), limit_bytes)
