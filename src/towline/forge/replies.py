"""Reads what a reply says about itself, and turns a failed one into an error for people."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from httpx2 import URL, Response

from towline.errors import BadSetup, Outage, Problem, Refusal
from towline.forge.protocol import Gone
from towline.forge.readers import Plain, one
from towline.text.secrets import scrub

LONGEST_COMPLAINT = 300


class Forbidden(Refusal):
    """The token may not do this. `standing` says that it lacks a permission, or the repository a paid plan."""

    def __init__(self, message: str, *, standing: bool) -> None:
        super().__init__(message)
        self.standing = standing


@dataclass(slots=True)
class Detail:
    message: str = ""
    field: str = ""
    code: str = ""

    def __str__(self) -> str:
        return self.message or f"{self.field} {self.code}"


@dataclass(slots=True)
class ErrorRow(Plain):
    message: str = ""
    errors: list[str | Detail] | None = None
    details: Detail | None = None


ERROR = one(ErrorRow)


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port) and not one.userinfo


def number_in(reply: Response, header: str) -> float | None:
    with suppress(KeyError, ValueError):
        if math.isfinite(number := float(reply.headers[header])):
            return number
    return None


def time_of(reply: Response) -> float:
    """The forge's clock."""
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(reply.headers["date"]).timestamp()
    return time.time()


def quotable(text: str) -> str:
    """The forge's words as one short line that is safe to show."""
    words = "".join(letter for letter in " ".join(scrub(text).split()) if letter.isprintable())
    return words[:LONGEST_COMPLAINT].rstrip(".")


def complaint(reply: Response) -> str:
    """The message fields of an error in the forge's own format. Nothing else of a body is ever repeated."""
    try:
        error = ERROR(reply.content)
    except ValueError:
        return ""
    return quotable(": ".join(str(part) for part in (error.message, *(error.errors or ()), error.details) if part))


def call_of(reply: Response) -> str:
    return f"{reply.request.method} {reply.request.url.raw_path.decode().partition('?')[0]}"


def failure(reply: Response) -> Problem:
    host, call, status = reply.request.url.host, call_of(reply), reply.status_code
    if status >= 500 or status == 408:
        return Outage(f"{host} answered {status} to {call}", number_in(reply, "retry-after"))
    if status == 401:
        return BadSetup(f"{host} rejected the token as wrong, expired or revoked; set TOWLINE_TOKEN to a valid one")
    if status == 404:
        return Gone(f"{host} found nothing for {call}: it was deleted, or never existed")
    said = complaint(reply)
    cause = f"{host} refused {call} ({status}{f': {said}' if said else ''})"
    if status == 410:
        # The same status says that a repository's issues are switched off, which can be undone.
        return Refusal(cause) if "disabled" in said else Gone(f"{host} found nothing for {call}: it was deleted")
    if status == 403:
        standing = any(words in said.lower() for words in ("not accessible", "upgrade to", "admin rights"))
        return Forbidden(f"{cause}; {_missing_permission(reply)}", standing=standing)
    return Problem(cause) if status == 409 else Refusal(cause)


def _missing_permission(reply: Response) -> str:
    if "x-github-sso" in reply.headers:
        return "authorise the token for the organisation's single sign-on"
    if needed := quotable(reply.headers.get("x-accepted-github-permissions", "")):
        return f"the token needs the permission {needed}"
    if needed := quotable(reply.headers.get("x-accepted-oauth-scopes", "")):
        return f"the token needs the scope {needed}, and its account write access"
    return "check that the token and its account have write access to the repository"
