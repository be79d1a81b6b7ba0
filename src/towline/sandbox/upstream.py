"""Why a provider turned a call down. No I/O."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

from towline.sandbox.meter import Event, at, events_in

Kind = Literal["auth", "quota", "rate_limit", "outage", "rejected"]

OUT_OF_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance)|credit balance|billing_(error|hard_limit|not_active)"
    r"|usage[_ ]limit|spend(ing)? limit|PerDay",
    re.IGNORECASE,
)
BAD_KEY = re.compile(r"authentication_error|invalid_api_key|API_KEY_INVALID")
TOO_FAST = re.compile(r"rate_limit|RESOURCE_EXHAUSTED")
BAD_REQUEST = re.compile(r"invalid_(request|prompt)|context_length|INVALID_ARGUMENT")


@dataclass(frozen=True)
class UpstreamFailure:
    kind: Kind
    """`rejected` is any other refusal of the request itself, such as an unknown model or too long a prompt."""
    message: str
    status: int | None = None
    retry_after: float | None = None


def failure_of(status: int, headers: Mapping[str, str], body: bytes) -> UpstreamFailure:
    text = body[:8192].decode(errors="replace")
    event = next(iter(events_in(body)), {})
    said = at(event, "error", "message") or event.get("message") or event.get("error") or event.get("detail") or text
    message = " ".join(str(said).split())[:500] or f"HTTP {status}"
    return UpstreamFailure(_kind(status, text, message), message, status, _retry_after(headers, text))


def failure_in_stream(event: Event) -> UpstreamFailure:
    code = at(event, "error", "code")
    return failure_of(code if isinstance(code, int) else 200, {}, json.dumps(event).encode())


def _kind(status: int, text: str, message: str) -> Kind:
    if status in (400, 404, 413, 422):
        # These quote the request, and an agent must not be able to pause all work by choosing its words.
        if message.startswith(("Your credit balance", "You have reached your specified", "Billing hard limit")):
            return "quota"
        return (
            "auth" if message.startswith(("API key not valid", "API key expired", "Incorrect API key")) else "rejected"
        )
    if status == 402 or OUT_OF_CREDIT.search(text):
        return "quota"
    if status in (401, 403) or BAD_KEY.search(text):
        return "auth"
    if status == 429 or TOO_FAST.search(text):
        return "rate_limit"
    if status >= 500 or status == 408 or (status == 200 and not BAD_REQUEST.search(text)):
        return "outage"
    return "rejected"


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    number = r"\d{1,9}(?:\.\d+)?"
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(number, stated := headers.get("retry-after", "")):
        return float(stated)
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(stated).timestamp() - time.time())
    in_body = re.search(rf'"(?:retryDelay|resets_in_seconds)":\s*"?({number})', text)
    return float(in_body[1]) if in_body else None
