import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.text.samples import Page, markdown
from towline.text.layout import pieces, plain_lines
from towline.text.visible import printable, visible


@pytest.mark.parametrize(
    "hiding",
    [
        "text <!-- CANARY --> text",
        "<!--\n\nCANARY\n\n-->",
        "<!-- never closed\n\nCANARY",
        "<!--\n```\nCANARY\n```\n-->",
        "<div>\n`<!-- CANARY -->`\n</div>",
        "\u200b```\n<!-- CANARY -->\n```",
        "\\`<!-- CANARY -->`",
        "`a\n\n<!-- CANARY -->`",
        '[a](u "`") <!-- CANARY --> `',
        "|a|b|\n|-|-|\n|`|<!-- CANARY -->`|",
        "|a|b|\n|-|-|\n|1|2|CANARY|",
        "<div>\n<!--\n\na --> CANARY\n\n```\nCANARY\n```",
        '<div title="\n\nCANARY',
        "a <video>CANARY</video> b",
        "<noscript>\n\nCANARY\n\n</noscript>",
        "![CANARY](a.png)",
        "![a [b] `]` CANARY](a.png)",
        "![CANARY][r]\n\n[r]: a.png",
        '[a](u "CANARY")',
        "> [a](u\n> 'CANARY')",
        "[](CANARY)",
        "[r]: CANARY",
        "[//]: # (CANARY)",
        '[r]\n\n[r]: u "CANARY"',
        "[r]\n\n[r]: u\n[r]: CANARY",
        "[^1]: an unused CANARY\nover two lines CANARY",
        '<img src="a.png" alt="CANARY">',
        'a <span data-x="a > CANARY">b</span>',
        "a <CANARY> b",
        "a <?CANARY?> <![CDATA[CANARY]]> <!CANARY>",
        "```python CANARY\ncode\n```",
        "> " * 60 + "<!-- CANARY -->",
    ],
)
def test_hidden_text_is_removed(hiding):
    seen = visible(f"Fix the footer year\n\n{hiding}")
    assert seen.startswith("Fix the footer year")
    assert "CANARY" not in seen


@pytest.mark.parametrize(
    "text",
    [
        "```html\n<!-- kept -->\n```",
        "- a\n\n  ~~~\n  <!-- kept --> &#8203;\n  ~~~",
        "    <!-- kept -->",
        "use `<!-- kept -->` or ``a ` <b c=d>``",
        "&lt;!-- never decoded --&gt;",
        "a < b > c, vec![1, 2] and <https://example.com/a>",
        "[a][r] b[^1]\n\n[r]: https://example.com\n\n[^1]: a used note",
        "| a | b |\n|---|---|\n| `x\\|y` | 2 |\n",
        "<details><summary>Log</summary>\n\ntext\n</details>",
        "👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3 می\u200cروم",
    ],
)
def test_what_a_reader_sees_is_kept_exactly(text):
    assert visible(text) == text


def test_text_after_a_hiding_element_is_kept():
    assert visible("a <svg>x</svg> b <audio> x\n\nc <script> d") == "a  b \n\nc  d"


def test_an_attachment_keeps_its_address():
    assert visible('![shot](a.png "t") <img width=9 alt="src=x" src="b.png" />') == '![](a.png) <img src="b.png">'


def test_invisible_characters_and_their_entities_go():
    tags = "".join(chr(0xE0000 + ord(letter)) for letter in "CANARY")
    assert visible(f"\ufeffa{tags}\u202e\u200d&#x200B;&zwnj;&#917569;b\r\nc\r👍\ufe0f\ufe01\ufe0f") == "ab\nc\n👍\ufe0f"


def test_printable_drops_terminal_codes_and_keeps_markup():
    assert printable("\x1b[1;31mred\x1b[0m\x1b]0;title\x07\t<!-- a -->\x00\x9b\ud800\r\n") == "red\t<!-- a -->\n"


@given(st.text())
def test_printable_settles_at_once(text):
    assert printable(printable(text)) == printable(text)


@given(markdown().map(plain_lines))
def test_the_pieces_are_the_whole_source(text):
    assert "".join(piece.text for piece in pieces(text)) == text


@settings(max_examples=300)
@given(markdown("<!-- CANARY -->", "![CANARY](u)", '[a](u "CANARY")', '<i title="CANARY">'))
def test_no_word_survives_that_a_renderer_hides(text):
    page = Page(text)
    addresses = page.html.count("CANARY") if 'href="' in page.html or 'src="' in page.html else 0
    if "CANARY" not in page.text and not (addresses and "%" in page.html):
        assert "CANARY" not in visible(text)
