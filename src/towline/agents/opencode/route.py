"""The way from a sandboxed OpenCode to one of the operator's models."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from towline.agents.opencode.api import Json
from towline.agents.opencode.operator import Operator, Setup
from towline.errors import BadSetup
from towline.sandbox import HOME, Gateway, Mount, Price
from towline.settings.model import AgentChoice
from towline.text.secrets import remember

RENEW_SECONDS = 240
"""Inside the five minutes in which OpenCode itself renews a token."""
_SECRET = re.compile(r"(?i)key$|secret|password|credential|authorization|cookie|accesskey|token$")
_COPIED = ("modelID", "family", "name", "package", "compatibility", "body", "capabilities", "variants", "cost", "limit")
_CLOUD_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "VERTEX_")
_CLOUD_FOLDERS = {"bedrock": ".aws", "azure": ".azure", "vertex": ".config/gcloud"}
_FAR_FUTURE_MS = 4_000_000_000_000


def _secrets_in(value: Any) -> Iterator[str]:
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield from [inner] if isinstance(inner, str) and _SECRET.search(name) else _secrets_in(inner)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_secrets(inner) for name, inner in value.items() if not _SECRET.search(name)}
    return [_without_secrets(inner) for inner in value] if isinstance(value, list) else value


def _variables(integration: Json) -> list[str]:
    return [name for method in integration.get("methods", []) for name in method.get("names", [])]


def price_in(model: Json) -> Price | None:
    if cost := next((cost for cost in model["cost"] if "tier" not in cost), None):
        return Price(cost["input"], cost["output"], cost["cache"]["read"] or None, cost["cache"]["write"] or None)
    return None


def _unknown(name: str, setup: Setup) -> BadSetup:
    provider = name.partition("/")[0]
    if provider not in setup.providers and provider in setup.integrations:
        variables = "".join(f", or set {variable}" for variable in _variables(setup.integrations[provider])[:1])
        return BadSetup(f"OpenCode has no login for {provider}. Run: opencode auth login {provider}{variables}")
    near = [known for known in setup.models if known.endswith(f"/{name}")] or get_close_matches(name, setup.models)
    hint = f"Did you mean {' or '.join(near[:3])}? " if near else ""
    return BadSetup(f"OpenCode has no model {name}. {hint}Set agent.model to one that `opencode models` lists.")


@dataclass(frozen=True)
class Route:
    setup: Setup
    model: Json = field(repr=False)
    variant: str | None
    environ: Mapping[str, str] = field(repr=False)

    @property
    def name(self) -> str:
        return f"{self.model['providerID']}/{self.model['id']}"

    @property
    def reference(self) -> Json:
        return {"providerID": self.model["providerID"], "id": self.model["id"], "variant": self.variant or "default"}

    @property
    def settings(self) -> Json:
        return dict(self.model.get("settings", {}))

    @property
    def _integration(self) -> str:
        provider = self.model["providerID"]
        return str(self.setup.providers.get(provider, {}).get("integrationID", provider))

    @property
    def _credential(self) -> Json:
        return self.setup.credentials.get(self._integration, {})

    @property
    def key(self) -> str | None:
        """In OpenCode's own order: a stored login, the configuration, a variable."""
        names = _variables(self.setup.integrations.get(self._integration, {}))
        stored = (self._credential.get("key"), self._credential.get("access"))
        configured = (self.settings.get("apiKey"), self.settings.get("authToken"))
        variables = (self.environ.get(name) for name in names if _SECRET.search(name))
        return next(filter(None, (*stored, *configured, *variables)), None)

    @property
    def expiring(self) -> bool:
        return bool(0 < self._credential.get("expires", 0) / 1000 < time.time() + RENEW_SECONDS)

    @property
    def hidden(self) -> bool:
        """Whether the login is a header for a fixed address, which is what the gateway can add."""
        signed = (
            re.search("bedrock|vertex", self.model.get("package", "")) or self._credential.get("type") == "external"
        )
        return not signed and bool(re.fullmatch(r"https?://[^{}]+", self.settings.get("baseURL", "")))

    def headers(self) -> dict[str, str]:
        """What the gateway adds. A configured header may be a secret whatever its name, so these stay outside too."""
        package, headers = self.model.get("package", ""), {}
        if key := self.key:
            name = "Authorization"
            if self._credential.get("type") != "oauth" and "authToken" not in self.settings:
                styles = {"anthropic|/messages": "x-api-key", "google": "x-goog-api-key", "azure": "api-key"}
                name = next((header for style, header in styles.items() if re.search(style, package)), name)
            headers[name] = f"Bearer {key}" if name == "Authorization" else key
        configured = {name.lower(): value for name, value in self.model.get("headers", {}).items()}
        return {name.lower(): value for name, value in headers.items()} | _but_betas(configured)

    def provider(self, gateway: Gateway | None) -> Json:
        """The sandboxed server's only provider."""
        model = {name: self.model[name] for name in _COPIED if name in self.model}
        settings, headers = self.settings, self.model.get("headers", {})
        if gateway:
            model, headers = (
                _without_secrets(model),
                {name: headers[name] for name in headers.keys() - _but_betas(headers)},
            )
            # The gateway has to read each request, so it must be plain JSON over HTTP.
            settings = {name: value for name, value in _without_secrets(settings).items() if name != "encoding"}
            settings |= {"baseURL": gateway.base_url, "apiKey": gateway.token, "transport": "http"}
        elif self.key:
            settings["apiKey"] = self.key
        provider = {"package": model.get("package"), "settings": settings, "headers": headers}
        provider |= {"canonical": self.model["canonical"]} if "canonical" in self.model else {}
        return {self.model["providerID"]: provider | {"models": {self.model["id"]: model | {"settings": settings}}}}

    def credential(self, gateway: Gateway | None) -> Json | None:
        """For the sandboxed server to store, where it words its calls by the kind of login."""
        value = self._credential
        if gateway and value.get("type") == "oauth" and self._integration == "openai":
            value = value | {"access": gateway.token, "expires": _FAR_FUTURE_MS}
        elif gateway or value.get("type") != "external":
            return None
        return {"integrationID": self._integration, "value": value}

    def exposed_variables(self) -> dict[str, str]:
        names = _variables(self.setup.integrations.get(self._integration, {}))
        clouds = tuple(start for start in _CLOUD_VARIABLES if any(name.startswith(start) for name in names))
        return {name: value for name, value in self.environ.items() if name in names or name.startswith(clouds)}

    def exposed_files(self) -> list[Mount]:
        home, package = Path(self.environ.get("HOME", "/")), self.model.get("package", "")
        mounts = [Mount(home / folder, HOME / folder) for cloud, folder in _CLOUD_FOLDERS.items() if cloud in package]
        if key_file := self.exposed_variables().get("GOOGLE_APPLICATION_CREDENTIALS"):
            mounts.append(Mount(Path(key_file)))
        return [mount for mount in mounts if mount.source.exists()]


def _but_betas(headers: Mapping[str, str]) -> dict[str, str]:
    # OpenCode adds features of its own to these, which the gateway's copy would replace.
    return {name: value for name, value in headers.items() if "beta" not in name.lower()}


def _route(choice: AgentChoice, setup: Setup, environ: Mapping[str, str]) -> Route:
    own = setup.agents.get(choice.name or "", {}).get("model")
    wanted = (choice.model or "").strip() or (own and f"{own['providerID']}/{own['id']}") or setup.default
    if not wanted:
        raise BadSetup("OpenCode has no login for any model. Run: opencode auth login")
    name, _, variant = wanted.partition("#")
    model = setup.models.get(name) or next(
        (m for known, m in setup.models.items() if known.lower() == name.lower()), None
    )
    if not model:
        raise _unknown(name, setup)
    if variant and variant not in (variants := [each["id"] for each in model["variants"]]):
        raise BadSetup(
            f"{name} has no variant {variant}. It has: {', '.join(variants) or 'none'}. Correct agent.model."
        )
    route = Route(setup, model, variant or None, environ)
    if not route.hidden and not choice.expose_login:
        raise BadSetup(
            f"The login for {name} cannot be kept from the agent's commands. "
            "Use a provider that takes an API key, or accept that with agent.expose_login = true."
        )
    for secret in (
        route.key or "",
        *_secrets_in(model),
        *([] if route.hidden else _secrets_in(route.exposed_variables())),
    ):
        remember(secret.removeprefix("Bearer "))
    return route


async def route_to(choice: AgentChoice, operator: Operator) -> Route:
    """With an access token that is good for some minutes yet, if the operator's OpenCode can get one."""
    try:
        route = _route(choice, await operator.setup(), operator.environ)
    except BadSetup:
        operator.forget()
        raise
    return await renewed(route, choice, operator)


async def renewed(route: Route, choice: AgentChoice, operator: Operator) -> Route:
    if not route.expiring:
        return route
    same = choice.model_copy(update={"model": route.name + (f"#{route.variant}" if route.variant else "")})
    if (route := _route(same, await operator.setup(), operator.environ)).expiring:
        route = _route(same, await operator.setup(renew=route.model), operator.environ)
    return route
