"""Keeps the secrets that this process knows out of everything that it writes."""

import json
import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterator, Mapping
from urllib.parse import quote, quote_plus

from towline.text.visible import printable

MASK = "[redacted]"
MIN_LENGTH = 8
"""A shorter value, or a shorter part of one, would be found in ordinary text."""

_known: set[str] = set()
"""Threads share it without a lock: it only grows, and readers take a copy."""

_TOKEN = re.compile(
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|(?<!\w)(?<!\w-)(?:glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36}"
    r"|sk-(?=[\w-]{0,60}[A-Z0-9])[\w-]{32,}|pypi-AgE[\w-]{30,}|hf_[A-Za-z0-9]{30,}|xox[abeprs]-[\w-]{20,}"
    r"|AIza[\w-]{35}|A[KS]IA[A-Z0-9]{16}\b|(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+)",
    re.ASCII,
)
_SHAPES = (
    re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\n)*+(?:-----END [A-Z ]{11,31}-----)?()"),
    re.compile(r"(://[^\s:/@]*+:)[^\s/@]++(?=@)"),
    re.compile(r"""((?:uthorization|UTHORIZATION)["']?: ?["']?(?i:bearer|basic|token) )[\w.~+/=-]{16,}"""),
)
_SECRET_NAME = re.compile(r"(?i)(?<!PUBLIC_)(?<!GPG_)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$")
_CUT_MARKS = ("\n", "\r", "…", "...")


def _forms(value: str) -> Iterator[str]:
    raw = value.encode(errors="replace")
    yield from (value, quote(raw), quote(raw, safe=""), quote_plus(raw), json.dumps(value)[1:-1])
    # Inside longer data, such as `user:token`, a value can start at any of three places in a base64 group.
    for encode in (b64encode, urlsafe_b64encode):
        yield encode(raw).decode()
        for lead, mixed in enumerate((0, 2, 3)):
            yield encode(bytes(lead) + raw).decode()[mixed : (lead + len(raw)) * 4 // 3]


def remember(value: str) -> None:
    """From now on the value is a secret. Of several lines, as in a key file, each long one is a secret too."""
    if len(value := value.strip()) < MIN_LENGTH:
        return
    lines = [line.strip() for line in value.splitlines()]
    if len(lines) == 1:
        _known.update(_forms(value))
    else:
        # Every key file starts and ends alike, so its frame gives nothing away.
        _known.update(line for line in lines if len(line) >= 2 * MIN_LENGTH and not line.startswith("-----"))
        _known.update(_forms("\n".join(line for line in lines if not line.startswith("-----")) or value))


def remember_variables(variables: Mapping[str, str]) -> None:
    """Those named like a secret, unless the value is a path or a plain word such as a test database's password."""
    for name, value in variables.items():
        if _SECRET_NAME.search(name) and len(value) >= 12 and not re.fullmatch(r"[a-z_ -]+|[/~.].*", value.strip()):
            remember(value)


def found_in(text: str) -> bool:
    """Whether the text holds a known secret. Shapes don't count: a project's tests may well hold dummy tokens."""
    return any(secret in text for secret in _known.copy())


def _starts(text: str, needle: str) -> Iterator[int]:
    at = -1
    while (at := text.find(needle, at + 1)) >= 0:
        yield at


def _gives_away(part: str, secret: str, at_a_cut: bool) -> bool:
    return len(part) >= len(secret) // 2 or (at_a_cut and not (part.isalpha() and part.islower()))


def _shared_start(secret: str, text: str) -> str:
    return next(
        (secret[:at] for at, (ours, theirs) in enumerate(zip(secret, text, strict=False)) if ours != theirs), text
    )


def _places(text: str, secret: str) -> Iterator[tuple[int, int]]:
    for start in _starts(text, secret[:MIN_LENGTH]):
        head = _shared_start(secret, text[start : start + len(secret)])
        end = start + len(head)
        if _gives_away(head, secret, end == len(text) or text.startswith(_CUT_MARKS, end)):
            yield start, end
    for end in (at + MIN_LENGTH for at in _starts(text, secret[-MIN_LENGTH:])):
        tail = _shared_start(secret[::-1], text[max(0, end - len(secret)) : end][::-1])
        start = end - len(tail)
        if _gives_away(tail, secret, start == 0 or text.endswith(_CUT_MARKS, 0, start)):
            yield start, end


def _masked(text: str) -> str:
    kept: list[str] = []
    done = 0
    for start, end in sorted(place for secret in _known.copy() for place in _places(text, secret)):
        if start > done or not kept:
            kept += (text[done:start], MASK)
        done = max(done, end)
    text = _TOKEN.sub(MASK, "".join(kept) + text[done:])
    for shape in _SHAPES:
        text = shape.sub(rf"\1{MASK}", text)
    return text


def scrub(text: str) -> str:
    """Masks known secrets, what a cut has left of one, and anything shaped like a well-known token."""
    # A colour code or an invisible character inside a secret hides it from a search but not from a reader.
    if (seen := printable(text)) != text and (masked := _masked(seen)) != seen:
        return masked
    return _masked(text)
