"""What a person said themselves in a comment, as against what they quoted, pasted or hid."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from towline.text.layout import TooIntricate, plain_lines
from towline.text.markers import key_of
from towline.text.visible import JOINER, as_shown, printable

MAX_COMMENT_CHARS = 262_144
"""Four times what GitHub accepts. A longer comment is not read."""

# Stand-ins for what was not said. `printable` has removed every real control character by then.
SPAN, CODE, QUOTE = "\x01", "\x02", "\x03"

_DEFUSED = re.compile(f"(?<=[@/])[\u200b-\u200d{JOINER}]")
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|q|pre|code|samp|tt|kbd|del|s|strike)(?=[\s>])", re.IGNORECASE)
_ATTRIBUTION = (
    r"(?:On (?=.{0,200}\d).{1,200}\s(?:.{0,200} )?wrote|(?=.{0,200}\d).{0,200}(?:\w@|\*@\*)[\w*].{0,100}>.{0,40}) ?:"
)
_BEFORE_A_QUOTE = re.compile(rf"^{_ATTRIBUTION}(?=\s*+{QUOTE})", re.MULTILINE)
_MAIL_TAIL = re.compile(
    rf"^(?:{_ATTRIBUTION} *$|-- $|-{{2,20}} ?(?:Original|Forwarded) [Mm]essage|Sent from my \w+(?: \w+)?\.? *$"
    r"|Get Outlook for |(?:— *\n)?Reply to this email directly"
    r"|(?:_{10,200}\n{1,3})?\**+From:.*+\n\**+(?:Sent|Date):)",
    re.MULTILINE,
)
_BRANCH = r"[^\s`~^:?*\[\\\x00-\x1f-][^\s`~^:?*\[\\\x00-\x1f]{0,254}"
_BASE_LINE = re.compile(r"^[^\S\n]*+(?:/base[^\S\n]|\**+base +branch\**+ *+:\**+)(.*)", re.IGNORECASE | re.MULTILINE)
# Only Latin letters go on a name: Chinese and Japanese put no space around it.
_IN_A_NAME = r"[A-Za-z0-9À-ɏ_/-]"

_KIND_WORDS = (
    r"(?:many |big )?thanks?(?: you)?(?: (?:so|very) much| a lot| again| all| everyone)?"
    r"(?: for (?:this|that|(?:the|your) (?:quick )?(?:fix|help|work|update|pr)))?|thx|ty|tysm|cheers|lgtm"
    r"|(?:this |that |it )?look(?:s|ing) (?:good|great)(?: to me| now)?|(?:much )?appreciated?(?: it)?|well done"
    r"|(?:very |really )?(?:nice|great|good|awesome|excellent|amazing)(?: (?:work|job|one|stuff))?"
    r"|perfect|cool|neat|brilliant|wonderful|fantastic|love it|danke|merci|gracias|obrigad[oa]|dzięki|спасибо|谢谢"
)
_KIND_SIGNS = (
    r"@[\w-]++|:(?:\+1|thumbsup|tada|heart|rocket|pray|clap|sparkles|smile|100|ok_hand|raised_hands|fire):|\+1|:-?\)"
    r"|[👍👌👏🙌🙏🎉🎊🥳🚀✨⭐🌟🔥💯✅✔💪🤝🫶❤♥💕-💜🧡😀-😄😊😍😎🙂🤩🥰☺]"
)
_PLEASANTRY = re.compile(rf"(?:(?:(?:{_KIND_WORDS})\b|{_KIND_SIGNS})[ ,.!\ufe0f\U0001f3fb-\U0001f3ff-]*+)++")


class Speech(NamedTuple):
    """Two views of one comment, alike in length so that a place in one is the same place in the other."""

    seen: str
    said: str
    """With a stand-in for each character of code or quotation."""
    problem: str = ""
    """Why the comment was not read. Both views are empty then."""

    @property
    def with_spans(self) -> str:
        return re.sub(f"{SPAN}+", lambda span: self.seen[span.start() : span.end()], self.said)


def _parts(markdown: str) -> Iterator[tuple[str, str | None]]:
    open_tags = 0
    for block, kept in as_shown(markdown):
        for piece in kept:
            text = JOINER.join(map(printable, _DEFUSED.split(piece.text)))
            if piece.kind == "tag" and not block.quoted and (tag := _QUOTING_TAG.match(piece.text)):
                open_tags = max(0, open_tags + (-1 if tag[1] else 1))
                yield text, CODE
            elif block.quoted or (block.kind == "gap" and text.lstrip().startswith(">")):
                yield text, QUOTE
            elif piece.kind == "code" or open_tags or (block.kind == "gap" and text.strip()):
                yield text, CODE
            else:
                yield text, SPAN if piece.kind == "span" else None


def _standing_in(text: str, stand_in: str | None) -> str:
    if stand_in is None:
        return text
    return SPAN * len(text) if stand_in == SPAN else "\n".join(stand_in * len(line) for line in text.split("\n"))


def listen(body: str) -> Speech:
    if len(body) > MAX_COMMENT_CHARS:
        return Speech("", "", f"This comment is over {MAX_COMMENT_CHARS:,} characters; send a shorter one.")
    try:
        parts = list(_parts(plain_lines(body)))
    except TooIntricate as refusal:
        return Speech("", "", str(refusal))
    said = "".join(_standing_in(*part) for part in parts)
    # Some people answer below the mail that they quote, so a marked quotation does not end the comment.
    said = _BEFORE_A_QUOTE.sub(lambda line: _standing_in(line[0], QUOTE), said)
    end = tail.start() if (tail := _MAIL_TAIL.search(said)) else len(said)
    return Speech("".join(text for text, _ in parts)[:end], said[:end])


def gist(said: str) -> str:
    """Without quotations, letter case, stray spaces and a closing `.` or `!`. Code still counts as something more."""
    return " ".join(said.replace(QUOTE, "").casefold().split()).rstrip(".! ")


def _whole(body: str) -> str:
    return "" if key_of(body) else gist(listen(body).said)


def is_phrase(body: str, phrases: Iterable[str]) -> bool:
    whole = _whole(body)
    return bool(whole) and any(whole == gist(phrase) for phrase in phrases)


def is_pleasantry(body: str) -> bool:
    """Only thanks, praise or friendly emoji. In doubt it is not, since a pleasantry is never acted on."""
    whole = _whole(body)
    return bool(_PLEASANTRY.fullmatch(whole)) and not re.fullmatch(r"(?:@[\w-]++[ ,]*+)++", whole)


def names(text: str, branch: str) -> bool:
    """Whether the person wrote this branch's name, in its exact letter case, and not as a part of another."""
    name = branch.removeprefix("origin/")
    whole = rf"(?<!{_IN_A_NAME})(?<!{_IN_A_NAME}\.)(?:origin/)?{re.escape(name)}(?!\.?{_IN_A_NAME})"
    return bool(name) and name in text and re.search(whole, listen(text).with_spans) is not None


def branch_in(argument: str) -> str | None:
    name = argument.strip().rstrip(".").strip("`\"'").strip().removeprefix("origin/")
    return name if re.fullmatch(_BRANCH, name) and ".." not in name else None


def named_base(body: str) -> str | None:
    """From the last line of the form `/base NAME` or `Base branch: NAME`."""
    if "base" not in body.lower():
        return None
    speech = listen(body)
    text = speech.with_spans
    named = (branch_in(text[slice(*line.span(1))]) for line in reversed(list(_BASE_LINE.finditer(speech.said))))
    return next(filter(None, named), None)
