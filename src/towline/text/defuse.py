"""Makes other people's text safe to post under our name: it reads the same and does nothing.

The work is done by an invisible joiner, so `visible` and `printable` undo it. Defuse after those.
"""

import html
import re
from itertools import groupby

from towline.text.inline import ENTITY
from towline.text.layout import TooIntricate, blocks, fence_closer, fenced, pieces, pieces_of
from towline.text.markers import without_markers
from towline.text.visible import JOINER, printable

# These two act even from code: a description can become a commit message, and many bots read raw lines.
_CLOSING = re.compile(
    r"(?<![a-z0-9])[cfr](?=(?:(?<=c)lose[sd]?|(?<=f)ix(?:e[sd])?|(?<=r)e(?:solve[sd]?|open(?:s|ed)?))"
    r"(?:[\s:*_~`\\(>]|&[#\w]{2,9};(?!\d)|</?\w{1,8}>)*+"
    r"(?:(?:[\w.-]{1,100}/)?[\w.-]{0,100}(?:\\?[#!]|&[#\w]{2,9};)\d|gh-\d|\[|(?:<|&lt;)?(?:https?://|www\.)))",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"^[^\S\n]*+/(?=[a-z][\w-]*+(?![/\\]|\.\w))", re.IGNORECASE | re.MULTILINE)
_MENTION = re.compile(
    r"(?P<address>(?<![^\s(])https?://[a-z0-9-]++(?:\.[a-z0-9-]++)++/[\w/.%@+=?#-]*+)|(?<![a-z0-9])@(?=[\w&])",
    re.IGNORECASE,
)
_HARMLESS_TAG = re.compile(r"<(/?)(b|i|em|strong|code|kbd|sub|sup|summary|details)(?: open)?>|<br ?/?>", re.IGNORECASE)
_PASSES = 3


def _inert_markup(text: str) -> str:
    # An image becomes a link, since loading it would send its address, and any data in that, to another host.
    text = re.sub(r"(?<![!\\])!\[(?=[^\[\]\n]{0,200}\]\()", "[image: ", text)
    text = text.replace("![", f"!{JOINER}[")
    return re.sub(r"\\[\\<]|<(?=[A-Za-z/!?])", lambda found: found[0] if found[0] == "\\\\" else "&lt;", text)


def _without_live_markup(markdown: str) -> str:
    """Only web links and a few formatting tags, in pairs and without attributes, remain HTML."""
    parts: list[str] = []
    unclosed: list[tuple[str, int, str]] = []
    for block in blocks(markdown):
        loose = ""
        for kind, text in pieces_of(block):
            tag = _HARMLESS_TAG.fullmatch(text) if kind == "tag" else None
            if not (tag or kind in ("code", "span") or (kind == "autolink" and text.startswith("<http"))):
                loose += text
                continue
            parts += (_inert_markup(loose), text)
            loose = ""
            if not tag or not tag[2]:
                continue
            name = tag[2].lower()
            if tag[1] and unclosed and unclosed[-1][0] == name and block.kind != "row":
                _, index, opener = unclosed.pop()
                parts[index] = opener
            else:
                parts[-1] = _inert_markup(text)
                if not tag[1] and block.kind != "row":
                    unclosed.append((name, len(parts) - 1, text))
        parts.append(_inert_markup(loose))
    return "".join(parts)


def _settled(markdown: str) -> str:
    """Escaping HTML can change what is code, so look again until nothing changes."""
    if "<" not in markdown and "![" not in markdown:
        return markdown
    for _ in range(_PASSES):
        before, markdown = markdown, _without_live_markup(markdown)
        if markdown == before:
            return markdown
    return _inert_markup(markdown)


def _inert_entity(entity: re.Match[str]) -> str:
    """A letter, `@` or `#` written as an entity acts like any other once the page is rendered."""
    return entity[0] + JOINER * bool(re.fullmatch(r"[A-Za-z0-9@#]", html.unescape(entity[0])))


def _without_mentions(text: str) -> str:
    return _MENTION.sub(lambda found: found["address"] or f"@{JOINER}", text)


def _without_orders(text: str) -> str:
    return _COMMAND.sub(rf"\g<0>{JOINER}", _CLOSING.sub(rf"\g<0>{JOINER}", without_markers(text)))


def _defused(markdown: str) -> str:
    text = _without_orders(_settled(markdown))
    if "@" in text or "&" in text:
        parts = []
        for as_is, group in groupby(pieces(text), lambda piece: piece.kind in ("code", "span", "autolink")):
            part = "".join(piece.text for piece in group)
            parts.append(part if as_is else re.sub(ENTITY, _inert_entity, _without_mentions(part)))
        text = "".join(parts)
    return text + fence_closer(text)


def defuse(markdown: str) -> str:
    """For a comment or a description, where it must start a line and be followed by a blank one."""
    text = printable(markdown)
    try:
        return _defused(text)
    except TooIntricate:
        return _defused(fenced(text))


def defuse_plain(text: str) -> str:
    """For a title or a commit message, where Markdown means nothing and backticks protect nothing."""
    return _without_mentions(_without_orders(printable(text))).replace("<!--", f"<{JOINER}!--")
