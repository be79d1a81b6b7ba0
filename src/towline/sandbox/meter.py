"""Reads from a provider's reply, whole or cut short, what the call used. No I/O."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from towline.sandbox.calls import Call, Dialect
from towline.sandbox.usage import UNKNOWN_PRICE, Price, Usage, cost_of

Event = dict[str, Any]

BYTES_PER_TOKEN = 3  # Prose and code take about 4, so a guess comes out high.
LARGEST_GUESS = 200_000  # Attached images take far fewer tokens than their size suggests.
UNSEEN_OUTPUT = 4096
GENERATED = {"text", "content", "delta", "thinking", "reasoning", "reasoning_content", "arguments", "partial_json"}


def events_in(reply: bytes) -> list[Event]:
    """A JSON object, a JSON array of them, or server-sent events."""
    if reply.lstrip()[:1] in (b"{", b"["):
        documents = [reply]
    else:
        documents = [line[5:] for line in reply.splitlines() if line.startswith(b"data:")]
    found = []
    for document in documents:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(document)
            found += parsed if isinstance(parsed, list) else [parsed]
    return [event for event in found if isinstance(event, dict)]


def at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def error_in(events: list[Event]) -> Event | None:
    """A failure that came after the status line had said 200."""
    for event in events:
        if event.get("error") or event.get("type") == "error":
            return event
        if at(event, "response", "error"):
            return {"error": event["response"]["error"]}
    return None


def _count(counts: object, *keys: str) -> int:
    value = at(counts, *keys)
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0


def _openai(model: str, counts: Event) -> Usage:
    asked = _count(counts, "prompt_tokens") or _count(counts, "input_tokens")
    answered = _count(counts, "completion_tokens") or _count(counts, "output_tokens")
    details = counts.get("prompt_tokens_details") or counts.get("input_tokens_details")
    read = min(asked, _count(details, "cached_tokens") or _count(counts, "prompt_cache_hit_tokens"))
    written = min(asked - read, _count(details, "cache_write_tokens"))
    # Some compatible providers show reasoning only in the total.
    return Usage(model, asked - read - written, max(answered, _count(counts, "total_tokens") - asked), read, written)


def _anthropic(model: str, counts: Event) -> Usage:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    asked, answered, read, written = (_count(counts, name) for name in names)
    return Usage(model, asked, answered, read, written)


def _gemini(model: str, counts: Event) -> Usage:
    asked = _count(counts, "promptTokenCount") + _count(counts, "toolUsePromptTokenCount")
    read = min(asked, _count(counts, "cachedContentTokenCount"))
    answered = _count(counts, "candidatesTokenCount") + _count(counts, "thoughtsTokenCount")
    return Usage(model, asked - read, answered, read)


READERS: dict[Dialect, Callable[[str, Event], Usage]] = {
    "chat": _openai,
    "responses": _openai,
    "anthropic": _anthropic,
    "gemini": _gemini,
}


def _generated(value: object, name: str = "") -> Iterator[int]:
    if isinstance(value, str) and name in GENERATED:
        yield len(value.encode(errors="replace"))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _generated(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _generated(item, name)


def measure(call: Call, events: list[Event], price: Price | None, *, whole: bool) -> Usage | None:
    """None when the provider failed before doing any work. Where it gave no final count, a guess on the high side."""
    counts: Event = {}
    final = False
    for event in events:
        given = event.get("usage") or event.get("usageMetadata") or at(event, "response", "usage")
        final = final or isinstance(given, dict)
        # Anthropic opens with the input and closes with running totals, some of them null.
        if isinstance(given := given or at(event, "message", "usage"), dict):
            counts |= {name: value for name, value in given.items() if value}
    usage = READERS[call.dialect](call.model, counts)
    exact = whole and final and usage != Usage(call.model)
    if not exact:
        generated = sum(_generated(events))
        if not counts and not generated and error_in(events):
            return None
        asked = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        answered = -(-generated // BYTES_PER_TOKEN) if generated or whole else UNSEEN_OUTPUT
        usage = replace(
            usage,
            input_tokens=usage.input_tokens if asked else min(len(call.body) // BYTES_PER_TOKEN, LARGEST_GUESS),
            output_tokens=max(usage.output_tokens, answered),
        )
    cost = cost_of(usage, price or UNKNOWN_PRICE, _count(counts, "cache_creation", "ephemeral_1h_input_tokens"))
    return replace(usage, cost_usd=cost, estimated=not exact or price is None)
