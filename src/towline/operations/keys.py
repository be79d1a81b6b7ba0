"""Finds the ticket that a person means."""

import re

from sqlalchemy import Connection, or_, select

from towline.errors import BadSetup, Refusal
from towline.store.tables import ticket

_URL = r"https?://[^/\s]+/(?:[^/\s]+/)*?(?P<repo>[^/\s]+/[^/\s]+)/(?:issues|pulls?)/(?P<number>\d{1,9})(?:[/?#].*)?"
_KEY = r"(?:(?P<repo>[^/\s#]+/[^/\s#]+)\s*#|#?)\s*(?P<number>\d{1,9})"


def parse_key(given: str) -> tuple[str | None, int]:
    """`owner/repo#12`, an issue's or a pull request's URL, or a bare number."""
    text = given.strip().lower()
    if found := re.fullmatch(_URL, text) or re.fullmatch(_KEY, text):
        return found["repo"], int(found["number"])
    raise BadSetup(f"{given[:80]!r} names no ticket. Give owner/repo#12, a URL, or a number.")


def resolve(connection: Connection, given: str) -> str:
    repo, number = parse_key(given)
    query = select(ticket.c.key).where(or_(ticket.c.number == number, ticket.c.pr == number), ticket.c.status != "idle")
    keys = sorted(connection.scalars(query.where(ticket.c.repo == repo) if repo else query))
    if not keys:
        raise Refusal(f"There is no ticket {repo or ''}#{number}. `towline status` lists them.")
    if len(keys) > 1 and not repo:
        raise BadSetup(f"#{number} could be {' or '.join(keys[:5])}. Give the repository too.")
    return str(keys[0])
