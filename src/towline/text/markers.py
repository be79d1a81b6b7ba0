"""Hidden marks on what Towline posts, and the blocks that it manages inside other people's text."""

import re
from hashlib import sha256

from towline.errors import Refusal
from towline.text.layout import plain_lines
from towline.text.visible import JOINER

_KEY = r"[A-Za-z0-9:._/-]+"


class DamagedBlock(Refusal):
    """Someone changed a block's markers, so where their text ends and ours begins is unknown."""


def _checked(key: str) -> str:
    if not re.fullmatch(_KEY, key):
        raise ValueError(f"a marker takes letters, digits and :._/- only, not {key!r}")
    return key


def mark(key: str) -> str:
    return f"<!-- towline:{_checked(key)} -->"


def key_of(body: str) -> str | None:
    """Only a marker at the very start counts: further down, someone may be quoting us."""
    found = re.match(f"<!-- towline:({_KEY}) -->", body)
    return found[1] if found else None


def without_markers(text: str) -> str:
    """The same to a reader, but with nothing in it that passes for a marker of ours."""
    return re.sub(r"(?i)<(?=!--\s*+towline)", f"<{JOINER}", text)


def _markers(name: str) -> tuple[str, str]:
    # The space keeps a body that starts with a block from passing for a post of ours.
    return f"<!-- towline:begin {_checked(name)} -->", f"<!-- towline:end {name} -->"


def _split(body: str, name: str) -> tuple[str, str, str] | None:
    begin, end = _markers(name)
    if begin not in body and end not in body:
        return None
    before, _, rest = body.partition(begin)
    content, closed, after = rest.partition(end)
    if not closed or body.count(begin) > 1 or body.count(end) > 1:
        raise DamagedBlock(
            f"The hidden markers around Towline's {name} section are doubled, incomplete or reversed. "
            "Restore them, or delete the section with all of its markers."
        )
    return before, content, after


def read_block(body: str, name: str) -> str | None:
    parts = _split(body, name)
    return re.sub(r"\A\r?\n|\r?\n\Z", "", parts[1]) if parts else None


def write_block(body: str, name: str, content: str) -> str:
    """Replaces the block, or appends it. Everything outside it is kept byte for byte."""
    begin, end = _markers(name)
    before, _, after = _split(body, name) or (body and body + "\n\n", "", "")
    return f"{before}{begin}\n{without_markers(content)}\n{end}{after}"


def without_block(body: str, name: str) -> str:
    """The body as it was before the block was appended. A damaged block stays, lest a person's text go with it."""
    try:
        parts = _split(body, name)
    except DamagedBlock:
        return body
    if not parts:
        return body
    before, _, after = parts
    return before + after if after.strip() else re.sub(r"(?:\n\n|\r\n\r\n)\Z", "", before) + after


def fingerprint(content: str) -> str:
    """Tells whether a person edited the content. The forge itself converts line ends and trims white space."""
    lines = plain_lines(without_markers(content)).strip().split("\n")
    return sha256("\n".join(line.rstrip() for line in lines).encode(errors="replace")).hexdigest()[:16]
