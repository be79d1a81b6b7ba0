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


# Dearer than nearly every model, so that a budget errs on the side of stopping early.
UNKNOWN_PRICE = Price(input=10, output=50, cache_read=1)


def cost_of(usage: Usage, price: Price, hour_cache_tokens: int = 0) -> float:
    """`hour_cache_tokens` are those cache writes that Anthropic keeps for an hour, at twice the input price."""
    cache_read = price.input if price.cache_read is None else price.cache_read
    cache_write = price.cache_write or price.input * 1.25
    return (
        usage.input_tokens * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_tokens * cache_read
        + usage.cache_write_tokens * cache_write
        + hour_cache_tokens * max(0, 2 * price.input - cache_write)
    ) / 1_000_000
