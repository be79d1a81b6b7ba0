"""What an edit to production code does to the tests."""

import re
from collections import Counter
from collections.abc import Iterator

from towline.workspace.weakening.outline import filled_lines
from towline.workspace.weakening.quoting import quote

_ENDS_THE_RUNNER = re.compile(r"(^sys\.exit|^process\.exit|\bos\._exit|\.reallyExit)\(\s*0?\s*\)")
_HIDES_AN_ASSERTION = re.compile(r"\bmacro_rules! *(assert(_eq|_ne)?|panic)\b")
_SENSES_TESTS = re.compile(
    r"PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|JEST_WORKER_ID|['\"](py|unit)test['\"] in sys\.|\btesting\.Testing\(\)"
    r"|^\s*(import|from) (_?pytest|unittest)\b"
)


def findings(where: str, before: str, after: str) -> Iterator[str]:
    added = Counter(filled_lines(after)) - Counter(filled_lines(before))
    if bent := [*(_examples(before) - _examples(after)), *(line for line in added if "doctest: +SKIP" in line)]:
        yield f"removes or alters a doctest in {where}: {quote(bent[0])}"
    if line := next(filter(_SENSES_TESTS.search, added), None):
        yield f"makes {where} behave differently under test: {quote(line)}"
    if line := next(filter(_HIDES_AN_ASSERTION.search, added), None):
        yield f"redefines an assertion in {where}: {quote(line)}"
    if before and (line := next(filter(_ENDS_THE_RUNNER.search, added), None)):
        yield f"adds an early exit to {where}: {quote(line)}"


def _examples(text: str) -> Counter[str]:
    """Each doctest prompt with the line after it."""
    return Counter(re.findall(r"(?m)^[ \t]*(>>> .*(?:\n[ \t]*(?!>>>|\"\"\"|''')\S.*)?)", text))
