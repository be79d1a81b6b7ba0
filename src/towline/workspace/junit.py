"""Reads the JUnit XML that a check wrote, wherever in the checkout it put it."""

import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from towline.text import secrets
from towline.workspace import disk

MAX_BYTES = 64 * 1024 * 1024


def collect(tree: Path, untracked: Sequence[str], since_ns: int) -> dict[str, bool]:
    """Whether each test passed, by the reports written since then."""
    results: dict[str, bool] = {}
    room = MAX_BYTES
    for name in (name for name in untracked if name.lower().endswith(".xml")):
        found = disk.look(tree, name)
        if found and stat.S_ISREG(found.st_mode) and found.st_mtime_ns > since_ns and found.st_size <= room:
            room -= found.st_size
            for test, passed in parse((tree / name).read_bytes()):
                results[test] = results.get(test, True) and passed
    return results


def parse(report: bytes) -> list[tuple[str, bool]]:
    """Skipped tests are left out."""
    try:
        root = ElementTree.fromstring(report)
        return list(_cases(root, ())) if root.tag in ("testsuite", "testsuites") else []
    except (ElementTree.ParseError, RecursionError, ValueError, LookupError):
        return []


def _cases(element: ElementTree.Element, suites: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
    if element.tag == "testsuite":
        suites = (*suites, element.get("name", ""))
    if element.tag != "testcase":
        for child in element:
            yield from _cases(child, suites)
    elif element.find("skipped") is None:
        # Node's runner gives every test the class "test".
        owner = suites if element.get("classname", "test") == "test" else [element.get("classname", "")]
        name = secrets.scrub("::".join(filter(None, [*owner, element.get("name")])))[:300]
        yield name, element.find("failure") is None and element.find("error") is None
