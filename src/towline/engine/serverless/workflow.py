"""The one workflow that `towline init --actions` writes."""

import json
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from towline.agents.acp.presets import OLDEST_NODE, PRESETS, Preset
from towline.agents.opencode.program import PACKAGE
from towline.core.labels import STOPPING
from towline.errors import BadSetup
from towline.settings.model import ROLES, AgentChoice, Settings

PATH = Path(".github/workflows/towline.yml")
SECRET = "TOWLINE_STATE_SECRET"
COMMANDS = ("/run", "/oc", "/opencode", "/orchestrate", "/merge", "/allow", "/deny", "/base")
BUILT_IN_TOKEN = (
    "Pushes and pull requests made with the token built into Actions start no CI. "
    "Store a personal access token with write access as the repository secret TOWLINE_TOKEN."
)
_USUAL_PROVIDERS = ("anthropic", "openai", "openrouter")


def _agents(settings: Settings) -> list[AgentChoice]:
    return [settings.agent_for(role, route) for role in ROLES for route in (None, *settings.routes)]


def _preset(agent: AgentChoice) -> Preset | None:
    return PRESETS.get(agent.preset or "") if agent.driver == "acp" else None


def _providers(settings: Settings) -> Iterator[str]:
    for agent in _agents(settings):
        if agent.driver == "opencode":
            named = [model.partition("/")[0] for model in (agent.model, settings.agent.media_model) if model]
            yield from named if agent.model else (*named, *_USUAL_PROVIDERS)
        elif preset := _preset(agent):
            yield preset.provider


def _packages(settings: Settings) -> Iterator[str]:
    for agent in _agents(settings):
        if agent.driver == "opencode" or settings.agent.media_model:
            yield PACKAGE
        if preset := _preset(agent):
            yield preset.package


def model_keys(settings: Settings) -> list[str]:
    """The repository secrets that the workflow hands to Towline's gateway."""
    names = {"gemini" if provider == "google" else provider for provider in _providers(settings)}
    keys = {f"{name.upper().replace('-', '_')}_API_KEY" for name in names}
    # Actions keeps names that start with GITHUB_ for itself.
    return sorted(key for key in keys if key.isascii() and key.isidentifier() and not key.startswith("GITHUB_"))


def next_steps(settings: Settings) -> list[str]:
    """What the operator still has to do, for `init` and `doctor`."""
    keys = model_keys(settings)
    return [
        f"Commit towline.toml and {PATH} to the default branch.",
        f"Make the secret that signs the state: openssl rand -hex 32 | gh secret set {SECRET}",
        "Say where pip gets Towline, as a wheel's URL or a pinned git+https URL: gh variable set TOWLINE_PACKAGE",
        *([f"Store the model's key as a repository secret: {', '.join(keys)}."] if keys else []),
        BUILT_IN_TOKEN,
    ]


def _literal(words: str) -> str:
    return "'" + words.replace("'", "''") + "'"


def text(settings: Settings) -> str:
    if settings.forge.kind != "github":
        raise BadSetup("Actions mode is for GitHub. With Gitea or Forgejo, use `towline run`.")
    templates = Environment(
        loader=PackageLoader("towline.engine.serverless", "."),
        # Actions has the double braces.
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["literal"] = _literal
    return templates.get_template("workflow.yml.jinja").render(
        settings=settings,
        commands=COMMANDS,
        authors=json.dumps(settings.authors),
        stopping=sorted(STOPPING),
        packages=sorted(set(_packages(settings))),
        node=OLDEST_NODE if any(map(_preset, _agents(settings))) else None,
        secrets=(SECRET, *model_keys(settings)),
    )
