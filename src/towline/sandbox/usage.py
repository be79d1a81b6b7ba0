"""Tokens, and what they cost."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens. All zeros means that the model is free; a price that is not known is None."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class Usage:
    """One model call. The four counts do not overlap, and `output_tokens` includes reasoning."""

    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float = 0.0
    estimated: bool = False
    """The provider gave no final count, or the model has no known price."""
