"""Finds the ticket that a person means."""

import re

from towline.errors import BadSetup, Refusal
from towline.operations.reading import Reader, rows

MAX_CHARS = 2000
_URL = r"(?:https?://)?[^/\s]+/(?:[^/\s]+/)*?(?P<repo>[^/\s]+/[^/\s]+)/(?:issues|pulls?)/(?P<number>[0-9]{1,9})(?:[/?#].*)?"
_KEY = r"(?:(?P<repo>[^/\s#]+/[^/\s#]+)\s*#\s*|#?)(?P<number>[0-9]{1,9})"


class Unknown(Refusal):
    """There is no such ticket or repository."""


def parse_key(given: str) -> tuple[str | None, int]:
    """`owner/repo#12`, an issue's or a pull request's URL, or a bare number."""
    text = given.strip("\ufeff \t\r\n<>").lower()
    if (
        len(text) <= MAX_CHARS
        and text.isprintable()
        and (found := re.fullmatch(_KEY, text) or re.fullmatch(_URL, text))
    ):
        return found["repo"], int(found["number"])
    raise BadSetup(f"{given[:80]!r} names no ticket. Give owner/repo#12, a URL, or a number.")


def resolve(reader: Reader, given: str) -> str:
    """A pull request's number leads to the ticket that opened it."""
    repo, number = parse_key(given)
    concerns = "key = :key OR repo = :repo AND pr = :number" if repo else "number = :number OR pr = :number"
    query = f"SELECT repo, key FROM ticket WHERE status != 'idle' AND ({concerns}) ORDER BY number = :number"
    keys: dict[str, str] = dict(rows(reader, query, key=f"{repo}#{number}", repo=repo, number=number))
    if not keys:
        raise Unknown(f"There is no ticket {repo or ''}#{number}. `towline status` lists them.")
    if len(keys) > 1:
        raise BadSetup(f"#{number} could be {' or '.join(sorted(keys.values())[:5])}. Give the repository too.")
    return next(iter(keys.values()))


def known_repo(reader: Reader, given: str | None) -> str | None:
    """None stands for all of them."""
    if not given:
        return None
    name = given.strip().lower()
    if not rows(reader, "SELECT name FROM repository WHERE name = :name", name=name):
        raise Unknown(f"There is no repository {given[:80]!r}. `towline list` names them.")
    return name
