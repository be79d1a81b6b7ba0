"""Finds the ticket that a person means."""

import re

from sqlalchemy import Connection, or_, select

from towline.errors import BadSetup, Refusal
from towline.store.tables import repository, ticket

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


def resolve(connection: Connection | None, given: str) -> str:
    """A pull request's number leads to the ticket that opened it."""
    repo, number = parse_key(given)
    keys: dict[str, str] = {}
    if connection:
        wanted = select(ticket.c.repo, ticket.c.key).where(ticket.c.status != "idle")
        concerns = or_(ticket.c.key == f"{repo}#{number}", (ticket.c.repo == repo) & (ticket.c.pr == number))
        if repo is None:
            concerns = or_(ticket.c.number == number, ticket.c.pr == number)
        keys = dict(connection.execute(wanted.where(concerns).order_by(ticket.c.number == number)).all())
    if not keys:
        raise Unknown(f"There is no ticket {repo or ''}#{number}. `towline status` lists them.")
    if len(keys) > 1:
        raise BadSetup(f"#{number} could be {' or '.join(sorted(keys.values())[:5])}. Give the repository too.")
    return next(iter(keys.values()))


def known_repo(connection: Connection | None, given: str | None) -> str | None:
    """None stands for all of them."""
    if not given:
        return None
    name = given.strip().lower()
    if not connection or not connection.scalar(select(repository.c.name).where(repository.c.name == name)):
        raise Unknown(f"There is no repository {given[:80]!r}. `towline list` names them.")
    return name
