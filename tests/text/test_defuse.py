import re

import pytest
from hypothesis import given, settings

from tests.text.samples import Page, markdown
from towline.text.defuse import defuse, defuse_plain
from towline.text.markers import key_of, mark
from towline.text.shorten import one_line, shorten
from towline.text.visible import JOINER

KEYWORD = re.compile(r"(?i)close|fix|resolve|reopen")


@pytest.mark.parametrize(
    "text",
    [
        "Fixes #12",
        "CLOSED: #12",
        "resolve acme/widgets#12",
        "fixed GH-12",
        "closes https://github.com/acme/widgets/issues/12",
        "**Fixes** [the bug](https://github.com/acme/widgets/issues/12)",
        "Fixes\n#12",
        "Fixes&nbsp;#12",
        "Fixes \\#12",
        "Fixes &#35;12",
        "reopens !12",
        "```\nFixes #12\n```",
    ],
)
def test_a_closing_keyword_reads_the_same_and_is_none(text):
    for inert in (defuse(text), defuse_plain(text)):
        assert not KEYWORD.search(inert)
        assert inert.replace(JOINER, "") == text


@pytest.mark.parametrize(
    "text", ["@bob", "(@acme/team)", "_@bob_", "&#64;bob", "&commat;bob", "@&#98;ob", "`a\n\n@bob`"]
)
def test_a_mention_reads_the_same_and_notifies_nobody(text):
    assert not re.search(r"@\w", Page(defuse(text)).text)
    assert defuse(text).replace(JOINER, "") == text


def test_a_command_no_longer_starts_its_line():
    assert defuse("/merge\n  /OC fix\nsee /run") == f"/{JOINER}merge\n  /{JOINER}OC fix\nsee /run"


@pytest.mark.parametrize(
    "text",
    [
        "```python\n@cache\ndef f(): ...  # <!-- a --> ![a](b)\n/usr/bin/env\n```",
        "Use `@cache`, `/run` and `<b>`; mail a@example.com. This fixes the bug in #12.",
        "See https://example.com/@scope/pkg, <https://example.com> and [a](https://example.com); 1 < 2.",
        "<details>\n<summary>Log</summary>\n\ntext<br><b>more</b>\n\n</details>",
    ],
)
def test_harmless_text_is_untouched(text):
    assert defuse(text) == text


@pytest.mark.parametrize("wrap", ["{}", "`{}`", "```\n{}\n```"])
def test_our_marker_survives_nowhere(wrap):
    text = wrap.format(mark("status"))
    assert mark("status") not in defuse(text) + defuse_plain(text)
    assert key_of(defuse(text)) is None
    assert mark("status") in Page(defuse(text)).text.replace(JOINER, "")


@pytest.mark.parametrize("text", ["![a](https://x/y)", "![r]\n\n[r]: https://x/y", "<img src=//x/y>", "!![a](//x)"])
def test_an_image_does_not_load(text):
    assert "img" not in Page(defuse(text)).tags


def test_backticks_protect_nothing_in_a_title_and_shortening_keeps_it_defused():
    assert one_line(defuse_plain("`@bob`\nfix #1"), 80) == f"`@{JOINER}bob` f{JOINER}ix #1"


@settings(max_examples=300)
@given(markdown("@bob", "<img src=u>", "![a](u)", mark("k"), "<script>", "<?"))
def test_nothing_acts_and_what_we_write_next_stands_alone(text):
    for inert in (defuse(text), shorten(defuse(text), 60)):
        page = Page(inert + "\n\nOURS")
        assert page.html.endswith("<p>OURS</p>\n")
        assert page.html.count("<details>") == page.html.count("</details>")
        assert not page.comments and not {"img", "script", "div"} & set(page.tags)
        assert not any(re.search(r"(?<![a-z])@bob", prose) for prose in page.prose)
        assert mark("k") not in inert
