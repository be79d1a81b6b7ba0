"""Tests that live in the same file as the code, as Rust's do."""

import re

_ATTRIBUTE = re.compile(r"(\s*)#\[(cfg\((all\()?test\b|(\w+::)?test\b|rstest\b)")


def split(path: str, text: str) -> tuple[str, str]:
    """The code and the tests. A test item ends at the first closing line indented as its attribute is."""
    if not path.endswith(".rs"):
        return text, ""
    code: list[str] = []
    tests: list[str] = []
    indent = None
    for line in text.splitlines(keepends=True):
        if indent is None and (start := _ATTRIBUTE.match(line)):
            indent = start[1]
            # Attributes just above, such as #[ignore], belong to the test.
            while code and code[-1].lstrip().startswith("#["):
                tests.append(code.pop())
        (code if indent is None else tests).append(line)
        if indent is not None and re.fullmatch(rf"{indent}(\S.*)?[;}}]\s*", line):
            indent = None
    return "".join(code), "".join(tests)
