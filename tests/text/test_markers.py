import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.samples import markdown
from towline.text.markers import DamagedBlock, fingerprint, key_of, mark, read_block, without_block, write_block

BEGIN, _, END = write_block("", "report", "text").split("\n")
bodies = markdown("\r") | st.text()


def test_only_a_marker_at_the_very_start_counts():
    assert mark("ask:acme/w.js-1_2") == "<!-- towline:ask:acme/w.js-1_2 -->"
    assert key_of(mark("a:1") + "\r\ntext") == "a:1"
    assert key_of("> " + mark("a")) is key_of("\n" + mark("a")) is None


def test_a_body_that_is_all_block_is_not_a_post_of_ours():
    assert key_of(write_block("", "report", "text")) is None


@pytest.mark.parametrize("key", ["", "a b", "a-->", "a\n"])
def test_a_key_cannot_break_out(key):
    with pytest.raises(ValueError, match="letters, digits"):
        mark(key)


@pytest.mark.parametrize("body", [BEGIN, END, END + BEGIN, BEGIN + BEGIN + END, (BEGIN + END) * 2])
def test_damage_is_never_written_over(body):
    with pytest.raises(DamagedBlock):
        read_block(body, "report")
    with pytest.raises(DamagedBlock):
        write_block(body, "report", "new")
    assert without_block(body, "report") == body


def test_content_cannot_end_its_own_block():
    content = f"a {END} b"
    assert fingerprint(read_block(write_block("", "report", content), "report")) == fingerprint(content)


def test_blocks_of_other_names_are_left_alone():
    body = write_block(write_block("text", "report", "one"), "report-2", "two")
    assert [read_block(body, name) for name in ("report", "report-2", "other")] == ["one", "two", None]


@given(bodies, markdown(), bodies)
def test_everything_outside_is_kept_and_an_append_is_undone(before, content, after):
    body = write_block(before, "report", content)
    assert body.startswith(before)
    assert read_block(body, "report") == content
    assert without_block(body, "report") == before
    assert write_block(body + after, "report", "new") == write_block(before, "report", "new") + after


@given(markdown())
def test_only_an_edit_changes_the_fingerprint(content):
    stored = write_block("text", "report", content).replace("\r\n", "\n").replace("\n", "\r\n")
    assert fingerprint(read_block(stored, "report")) == fingerprint(content) != fingerprint(content + "x")
    assert without_block(stored, "report") == "text"
