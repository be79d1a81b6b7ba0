"""Markdown that would take too long to read."""

import pytest

from tests.text.samples import INTRICATE, Page
from towline.text.defuse import defuse
from towline.text.layout import MAX_NESTING
from towline.text.shorten import NOTICE, shorten
from towline.text.visible import UNREAD, visible

intricate = pytest.mark.parametrize("text", INTRICATE.values(), ids=INTRICATE)


@intricate
def test_an_agent_is_told_that_it_was_left_out(text):
    assert visible(f"{text}\n![CANARY](u)") == UNREAD


@intricate
def test_it_is_posted_whole_as_code(text):
    page = Page(defuse(f"{text}\n@someone <img src=u>\n```"))
    assert (page.tags, text in page.text) == (["pre", "code"], True)


@intricate
def test_it_is_shortened_as_code(text):
    short = shorten(text * 2, len(text))
    assert len(short.encode()) <= len(text)
    assert (short[:20], short.endswith(f"```{NOTICE}")) == (f"```text\n{text}"[:20], True)


@pytest.mark.parametrize(
    "text",
    [
        "|a|b|c|\n|-|-|-|\n" + "|1||3|\n" * 2000,
        "> > > an old mail [1]\n" * 2000,
        "> you said [1]\nand I answer\n" * 1000,
        "> ```\n> code\n> ```\nWhy?\n" * 50,
    ],
    ids=["table", "mail", "dialogue", "quoted code"],
)
def test_long_ordinary_text_is_read(text):
    assert visible(text) == text


def test_nothing_hides_below_the_deepest_level_that_is_read():
    assert visible(f"Above\n\n{'> ' * MAX_NESTING}![CANARY](u)\n\nBelow") == f"Above\n{UNREAD}Below"
