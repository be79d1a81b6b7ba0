"""Which requests the gateway passes on, and in what form. No I/O."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode

from towline.sandbox.wire import Denied
from towline.text.visible import without_smuggled

Dialect = Literal["chat", "responses", "anthropic", "gemini"]

VERSION = r"(?:/v1(?:alpha|beta)?)?"
ROUTES: dict[Dialect, str] = {
    "chat": r"/chat/completions",
    "responses": r"/responses(?:/compact|(?P<free>/input_tokens))?",
    "anthropic": r"/messages(?P<free>/count_tokens)?",
    "gemini": r"/models/(?P<model>[\w.@%-]+):(?:generateContent|streamGenerateContent|(?P<free>countTokens))",
}
# Allow-lists, because some providers take a field mask, an account or even another destination from a header or query.
QUERY = ("alt", "api-version", "beta")
HEADERS = re.compile(
    r"accept|user-agent|http-referer|originator|version|session[-_]id|conversation[-_]id|openai-(beta|intent)"
    r"|anthropic-(version|beta)|x-(app|title|initiator|goog-api-client|github-api-version)"
    r"|(copilot|editor|x-stainless|x-session|x-opencode)-[\w-]+"
)
# These choose another model, destination or tariff than the one that is being counted.
DROPPED = {"models", "fallbacks", "route", "api_base", "base_url", "service_tier", "speed"}
CHECKED = {"model", "stream", "stream_options", "background"}

Revise = Callable[[str], str]


@dataclass(frozen=True)
class Call:
    dialect: Dialect
    model: str
    target: str
    """Path and query, to follow the upstream's base URL."""
    headers: dict[str, str]
    body: bytes
    free: bool
    """It only counts tokens."""


def admit(
    method: str, target: str, headers: Mapping[str, str], body: bytes, models: Collection[str], revise: Revise = str
) -> Call:
    """The request as it may go upstream. It is rebuilt from what was checked, so no other parser reads it otherwise."""
    path, _, query = target.partition("?")
    dialect, route = _route(method, path)
    fields = _fields(body, revise)
    in_path = route.groupdict().get("model")
    model = unquote(in_path) if in_path else fields.get("model")
    if not isinstance(model, str) or model not in models:
        raise Denied(403, f"This run may use {', '.join(models)}, not {str(model)[:100]}.")
    if in_path:
        path = path.replace(f"/models/{in_path}:", f"/models/{quote(model, safe='@')}:")
        fields.pop("model", None)
    if fields.get("background"):
        raise Denied(400, "Background calls cannot be counted. Leave out `background`.")
    if not isinstance(fields.get("stream") or False, bool):
        raise Denied(400, "`stream` should be true or false.")
    if dialect == "chat" and fields.get("stream"):
        fields["stream_options"] = {"include_usage": True}
    kept = urlencode([(name, value) for name, value in parse_qsl(query) if name in QUERY and value != "proto"])
    return Call(
        dialect,
        model,
        f"{path}?{kept}" if kept else path,
        {name: value for name, value in headers.items() if HEADERS.fullmatch(name) and value.isascii()},
        json.dumps(fields, separators=(",", ":")).encode(),
        free=bool(route.groupdict().get("free")),
    )


def _route(method: str, path: str) -> tuple[Dialect, re.Match[str]]:
    for dialect, pattern in ROUTES.items():
        if method == "POST" and (route := re.fullmatch(VERSION + pattern, path, re.ASCII)):
            return dialect, route
    raise Denied(404, f"Only model calls pass Towline's gateway, and {method} {path[:100]} is not one.")


def _cleaned(value: Any, revise: Revise) -> Any:
    """Files and pages that the agent reads by itself pass no other filter on their way to the model."""
    if isinstance(value, dict):
        return {_cleaned(name, str): _cleaned(item, revise) for name, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item, revise) for item in value]
    return revise(without_smuggled(value)) if isinstance(value, str) else value


def _fields(body: bytes, revise: Revise) -> dict[str, Any]:
    try:
        # Before every check, since taking characters out can turn one field's name into another's.
        fields = _cleaned(json.loads(body), revise)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Denied(400, "The body should be an uncompressed JSON object.")
    # Servers written in Go take "Model" for "model".
    return {
        name: value
        for name, value in fields.items()
        if name in CHECKED or (name.casefold() not in CHECKED and name.casefold() not in DROPPED)
    }
