"""Why a provider turned a call down."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class UpstreamFailure:
    kind: Literal["auth", "quota", "rate_limit", "outage", "rejected"]
    """`rejected` is any other refusal of the request itself, such as an unknown model or too long a prompt."""
    message: str
    status: int | None = None
    retry_after: float | None = None
