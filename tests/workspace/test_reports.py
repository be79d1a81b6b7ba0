"""Reading what checks print and write."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.sandbox import Completed
from towline.workspace import junit
from towline.workspace.runs import EXCERPT_CHARACTERS, Run, read_run, useful_part

PYTEST = """\
collected {total} items

tests/test_a.py {dots}F                [100%]
______ test_old ______
>       assert thing() == 1
E       assert {got} == 1
E        +  where <Thing object at 0x7f{total}a>
tests/test_a.py:{total}: AssertionError
FAILED tests/test_a.py::test_old - assert {got} == 1
==== 1 failed, {total} passed in 0.{total}s ====
"""
CUT = "a\n[... 9 bytes left out ...]\nb"
REPORT = b'<testsuite><testcase classname="a" name="b"/><testcase name="c"><skipped/></testcase></testsuite>'


@pytest.mark.anyio
@pytest.mark.parametrize(("got", "same"), [(2, True), (3, False)])
async def test_more_passing_tests_leave_a_failure_the_same_but_another_value_does_not(got, same):
    base, new = [
        await read_run("pytest", Completed(1, PYTEST.format(total=total, dots="." * total, got=got), "", 1), Path("/w"))
        for total, got in ((3, 2), (14, got))
    ]
    assert new.fails_like(base) is same


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("base", "new", "code", "same"),
    [("", "", 1, True), ("", "", 2, False), ("error", "", 1, False), (CUT, CUT, 1, False), (CUT, "", 1, False)],
)
async def test_silence_is_only_like_silence_with_the_same_exit_code(base, new, code, same):
    before = await read_run("check", Completed(1, base, "", 1), Path("/w"))
    assert (await read_run("check", Completed(code, new, "", 1), Path("/w"))).fails_like(before) is same


def test_a_run_that_stops_early_is_not_like_the_base():
    base = Run("pytest", False, 1, 1, tests={"a": True, "b": False})
    assert not Run("pytest", False, 1, 1, tests={"b": False}).fails_like(base)


def test_a_report_is_only_read_if_it_is_a_plain_file_inside_the_tree(tmp_path):
    tree = tmp_path / "tree"
    tree.mkdir()
    (tmp_path / "outside.xml").write_bytes(REPORT)
    (tree / "link.xml").symlink_to(tmp_path / "outside.xml")
    (tree / "up").symlink_to(tmp_path)
    os.mkfifo(tree / "pipe.xml")
    assert junit.collect(tree, ["link.xml", "up/outside.xml", "pipe.xml"], 0) == {}
    assert junit.collect(tmp_path, ["outside.xml"], 0) == {"a::b": True}


@given(st.integers(0, len(REPORT)), st.binary(max_size=5))
def test_a_damaged_report_names_no_failure(place, junk):
    assert all(passed for _, passed in junit.parse(REPORT[:place] + junk + REPORT[place:]))


@given(st.lists(st.sampled_from(["", "error: x", "fine", "y" * 400]), max_size=200))
def test_an_excerpt_is_short_and_holds_the_end(lines):
    excerpt = useful_part([*lines, "the end"])
    assert excerpt.endswith("the end") and len(excerpt) < 2 * EXCERPT_CHARACTERS
