"""Removes what a reader cannot see, so that an agent is told nothing that its maintainer could not read.

The addresses and labels of links stay, and so does what a `<details>` folds away: a reader can get at those.
The source of formulas and diagrams stays too.
"""

import html
import re
from collections.abc import Iterator

from towline.text.inline import ENTITY, LABEL, Piece, label_key
from towline.text.layout import Block, TooIntricate, blocks, pieces_of, plain_lines

JOINER = "\u2060"
"""Has no width and allows no line break. Inside a mention, a command or a keyword, it stops that from acting."""
UNREAD = "(Left out: Markdown that is too intricate to tell what it shows.)\n"

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])")
_EMOJI = "\xa9\xae\u203c-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
_JOINED_SCRIPTS = "\u0620-\u06ff\u0900-\u0dff"
# Control characters, lone surrogates and Unicode's default ignorable code points.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
# Unicode's tags mirror ASCII, and its 256 variation selectors can stand for bytes. Three flags are made of tags.
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in name) for name in ("gbeng", "gbsct", "gbwls"))
_SMUGGLED = re.compile(
    f"(?P<flag>\U0001f3f4(?:{_FLAGS})\U000e007f)|[\U000e0000-\U000e007f]+"
    "|[\u200b-\u200d\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]{3,}"
)
_SHAPES_ITS_NEIGHBOURS = re.compile(
    f"(?<=[{_EMOJI}])(?:\ufe0f?\u200d(?=[{_EMOJI}])|[\ufe0e\ufe0f])"
    f"|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=[{_JOINED_SCRIPTS}])[\u200c\u200d](?=[{_JOINED_SCRIPTS}])"
)
_SHOWN_TAG = re.compile(
    r"</?(?:a|b|blockquote|br|code|dd|del|details|div|dl|dt|em|h[1-6]|hr|i|img|ins|kbd|li|ol|p|pre|q|s|samp|strike"
    r"|strong|sub|summary|sup|table|tbody|td|tfoot|th|thead|tr|tt|ul|var|video)(?=[\s/>])",
    re.IGNORECASE,
)
_HIDES_ITS_CONTENT = re.compile(r"<(audio|math|noscript|object|rp|script|style|svg|template|video)[\s/>]", re.I)
_ATTRIBUTE = re.compile(r"""([\w:.-]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]*+))?""")
_ADDRESS_OF = {"<a": "href", "<img": "src", "<video": "src"}
_FENCE_INFO = re.compile(r"(```+|~~~+)[ \t]*(?:([\w+#.-]{1,20})(?!\S))?.*")
# All that lies between blocks, unless they are nested too deep to be read.
_MARKERS = re.compile(r"[\s>*+_|:.)0-9-]*+")
_FOOTNOTE = re.compile(r"^ {0,3}\[(\^[^\[\]\s]++)\]:.*(?:\n(?! {0,3}\[\^).+)*+\n?", re.MULTILINE)


def _if_needed(unseen: re.Match[str]) -> str:
    needed = _SHAPES_ITS_NEIGHBOURS.match(unseen.string, unseen.start())
    return needed[0] if needed else ""


def printable(text: str) -> str:
    """For logs, diffs and terminals: no escape sequences, control or invisible characters. Markup stays."""
    return _UNSEEN.sub(_if_needed, _ESCAPES.sub("", plain_lines(text)))


def without_smuggled(text: str) -> str:
    """For files that must stay editable: only the invisible characters that can spell out a message are removed."""
    return text if text.isascii() else _SMUGGLED.sub(lambda run: run["flag"] or "", text)


def _bare_tag(tag: str) -> str:
    """The forge drops tags that it does not know, and shows no attribute but by following an address."""
    if not (name := _SHOWN_TAG.match(tag)):
        return ""
    for attribute, value in _ATTRIBUTE.findall(tag, name.end()):
        if attribute.lower() == _ADDRESS_OF.get(name[0].lower()) and len(value.split()) == 1:
            return f"{name[0]} {attribute}={value}>"
    return f"{name[0]}>"


def _entity_if_seen(entity: re.Match[str]) -> str:
    return entity[0] if printable(html.unescape(entity[0])) else ""


def _shown(piece: Piece) -> str:
    match piece.kind:
        case "hidden":
            return ""
        case "code" | "span":
            return piece.text
        case "text" | "autolink" | "tag":
            return re.sub(ENTITY, _entity_if_seen, _bare_tag(piece.text) if piece.kind == "tag" else piece.text)


def _hides_until(piece: Piece, block: Block) -> str | None:
    """What ends the hiding, if this piece hides those after it."""
    if piece.kind == "hidden" and piece.text.startswith("<!--") and "-->" not in piece.text:
        return "-->"
    if piece.kind != "tag":
        return None
    if not piece.text.endswith(">"):
        return "\0"
    element = _HIDES_ITS_CONTENT.match(piece.text)
    # Within a paragraph, GitHub shows these two as text.
    if element and (block.kind == "html" or element[1].lower() not in ("script", "style")):
        return f"</{element[1].lower()}"
    return None


def as_shown(markdown: str) -> Iterator[tuple[Block, list[Piece]]]:
    """Each block with what a reader gets of its pieces. Invisible characters are left for `printable`."""
    until = None
    for block in blocks(markdown):
        kept = []
        began_here = until is None
        for piece in pieces_of(block):
            if until is None:
                kept.append(Piece(piece.kind, _shown(piece)))
                until = _hides_until(piece, block)
            elif piece.kind in ("tag", "hidden") and (
                piece.text.lower().startswith(until) or piece.text.endswith(until)
            ):
                until = None
        # An element ends with its paragraph, but raw HTML that is left open hides the rest of the page.
        if began_here and block.kind in ("prose", "row"):
            until = None
        yield block, kept


def _joined(block: Block, kept: list[Piece]) -> str:
    text = "".join(piece.text for piece in kept)
    if block.token and block.token.type == "fence":
        return _FENCE_INFO.sub(r"\1\2", text, count=1)
    # A tag that is left open takes the end of its line with it.
    return text + "\n" if block.text.endswith("\n") and text and not text.endswith("\n") else text


def _shown_blocks(markdown: str) -> Iterator[str]:
    parts = [(block, _joined(block, kept)) for block, kept in as_shown(markdown)]
    prose = "".join(_FOOTNOTE.sub("", text) for block, text in parts if block.kind in ("prose", "row"))
    used = {label_key(label) for label in LABEL.findall(prose)}
    defined = set()
    for block, text in parts:
        if block.kind == "definition" and block.token:
            label = block.token.meta["label"]
            if (key := label_key(label)) in used and key not in defined:
                defined.add(key)
                yield f"[{label}]: {block.token.meta['url']}\n"
        elif block.kind == "prose":
            yield _FOOTNOTE.sub(lambda note: note[0] if label_key(note[1]) in used else "", text)
        elif block.kind == "gap" and not _MARKERS.fullmatch(block.text):
            yield UNREAD
        else:
            yield text


def visible(markdown: str) -> str:
    """The Markdown without what its rendered page hides."""
    text = plain_lines(markdown)
    if re.search(r"[<\[&|]|```|~~~", text):
        try:
            text = "".join(_shown_blocks(text))
        except TooIntricate:
            return UNREAD
    # Characters go last: an invisible one can keep a line from being a fence, and so decide what is hidden.
    return printable(text)
