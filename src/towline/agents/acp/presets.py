"""How to run Claude Code, Codex and Gemini CLI with their key in the gateway and the checkout's settings ignored."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from towline.agents.launch import READ_ONLY_ROLES
from towline.errors import BadSetup
from towline.settings.model import PermissionRule, Role

OLDEST_NODE = 22


@dataclass(frozen=True)
class Occasion:
    role: Role
    model: str
    workspace: Path
    base_url: str | None
    """The gateway's, or None when the agent uses its own login."""
    rules: Sequence[PermissionRule]
    """The operator's rules that ask or deny."""


@dataclass(frozen=True)
class Arrangement:
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """By path in the agent's home."""
    session: Mapping[str, Any] = field(default_factory=dict)
    """The `_meta` of its session."""
    mode: str | None = None
    goodbye_seconds: float = 2
    """How long it may take to save its history and leave."""
    names_its_messages: bool = False
    """What the model says has an id. A turn that ends in other words has failed, whatever its stop reason."""


@dataclass(frozen=True)
class Preset:
    title: str
    argv: tuple[str, ...]
    package: str
    provider: str
    """As OpenCode's catalogue of prices names it."""
    model: str
    keys: Mapping[str, str]
    """Variables that may hold the login, each with the header that carries it."""
    url_variable: str
    url: str
    history: str
    """The folder in its home that holds conversations. Nothing else is kept, since settings can run programs."""
    login_file: str
    arrange: Callable[[Occasion], Arrangement]
    model_suffixes: tuple[str, ...] = ("",)
    """The agent may call the chosen model by these longer names."""


def _claude(occasion: Occasion) -> Arrangement:
    options: dict[str, Any] = {"settingSources": [], "strictMcpConfig": True, "model": occasion.model}
    options["title"] = "Towline"
    if occasion.role in READ_ONLY_ROLES:
        options["tools"] = ["Read", "Grep", "Glob"] if occasion.role == "triage" else []
    if occasion.role == "review":
        options["disallowedTools"] = ["AskUserQuestion"]
    asking = ["Bash", "Read", "Grep", "Glob", "Edit", "Write", "WebFetch", "Agent"]
    options["settings"] = {"permissions": {"ask": asking}}
    # The gateway passes one model, so side tasks and sub-agents must use it too.
    models = (*(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS")), "ANTHROPIC_MODEL")
    env = dict.fromkeys((*models, "CLAUDE_CODE_SUBAGENT_MODEL"), occasion.model)
    off = ("NONESSENTIAL_TRAFFIC", "AUTO_MEMORY", "BACKGROUND_TASKS")
    env |= {f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in off}
    return Arrangement(env, session={"claudeCode": {"options": options}}, mode="default")


def _codex_prompts(rules: Sequence[PermissionRule]) -> str:
    """Codex asks only about commands whose first word is listed."""
    programs = []
    for rule in rules:
        program = rule.resource.partition(" ")[0]
        if rule.action != "shell" or not re.fullmatch(r"[\w./+-]+", program):
            raise BadSetup(
                f'Codex cannot be held to the rule on {rule.action} "{rule.resource}". '
                'It takes only shell rules that start with a program\'s name, such as "git push*".'
            )
        programs.append(program)
    return "".join(f'prefix_rule(pattern=["{program}"], decision="prompt")\n' for program in programs)


def _codex(occasion: Occasion) -> Arrangement:
    off = ["plugins", "apps", "hooks", "shell_snapshot", "unbounded_connection_retries", "image_generation"]
    off += ["shell_tool", "multi_agent", "view_image"] if occasion.role == "plan" else []
    config: dict[str, Any] = {
        "model": occasion.model,
        "web_search": "disabled",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": dict.fromkeys(off, False),
        "projects": {str(occasion.workspace): {"trust_level": "untrusted"}},
    }
    if occasion.base_url:
        gateway = {"name": "Towline", "base_url": occasion.base_url, "env_key": "OPENAI_API_KEY"}
        config |= {"model_provider": "towline", "model_providers": {"towline": gateway | {"wire_api": "responses"}}}
    mode = "read-only" if occasion.role in READ_ONLY_ROLES else "agent-full-access"
    if occasion.rules and mode != "read-only":
        # With full access it never asks. This profile allows as much, and asks.
        profile = {"filesystem": {":root": "write"}, "network": {"enabled": True}}
        config |= {"permissions": {"towline": profile}, "default_permissions": "towline"}
        mode = "permission-profile:towline"
    files = {".codex/config.toml": tomlkit.dumps(config), ".codex/rules/towline.rules": _codex_prompts(occasion.rules)}
    env = {"INITIAL_AGENT_MODE": mode, "NO_BROWSER": "1"}
    # It saves as it goes, and its adapter lingers for two seconds.
    return Arrangement(env, files, goodbye_seconds=0.2, names_its_messages=True)


def _gemini(occasion: Occasion) -> Arrangement:
    login = "gemini-api-key" if occasion.base_url else "oauth-personal"
    # The gateway passes one model, so that one must also shorten a long conversation.
    sizes = ("default", "3-pro", "3-flash", "3.1-flash-lite", "2.5-pro", "2.5-flash", "2.5-flash-lite")
    aliases = {f"chat-compression-{size}": {"modelConfig": {"model": occasion.model}} for size in sizes}
    settings = {
        "model": {"name": occasion.model},
        "modelConfigs": {"customAliases": aliases},
        "security": {"auth": {"selectedType": login}, "folderTrust": {"enabled": True}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    reading = ["read_file", "grep_search", "glob", "list_directory"]
    rules = [{"toolName": "*", "decision": "deny", "priority": 100}] if occasion.role in READ_ONLY_ROLES else []
    if occasion.role != "plan":
        rules.append({"toolName": reading, "decision": "ask_user", "priority": 200})
    files = {
        ".gemini/settings.json": json.dumps(settings),
        ".gemini/trustedFolders.json": json.dumps({str(occasion.workspace): "DO_NOT_TRUST"}),
        ".gemini/policies/towline.toml": tomlkit.dumps({"rule": rules}),
    }
    return Arrangement({"GEMINI_CLI_NO_RELAUNCH": "true"}, files)


PRESETS = {
    "claude": Preset(
        title="Claude Code",
        argv=("claude-agent-acp",),
        package="@agentclientprotocol/claude-agent-acp@0.117.1",
        provider="anthropic",
        model="claude-opus-5-5",
        keys={
            "ANTHROPIC_API_KEY": "x-api-key",
            "ANTHROPIC_AUTH_TOKEN": "authorization",
            "CLAUDE_CODE_OAUTH_TOKEN": "authorization",
        },
        url_variable="ANTHROPIC_BASE_URL",
        url="https://api.anthropic.com",
        history=".claude/projects",
        login_file=".claude/.credentials.json",
        arrange=_claude,
    ),
    "codex": Preset(
        title="Codex",
        argv=("codex-acp",),
        package="@agentclientprotocol/codex-acp@2.14.1",
        provider="openai",
        model="gpt-6.3-astra",
        keys={"OPENAI_API_KEY": "authorization"},
        url_variable="OPENAI_BASE_URL",
        url="https://api.openai.com/v1",
        history=".codex/sessions",
        login_file=".codex/auth.json",
        arrange=_codex,
    ),
    "gemini": Preset(
        title="Gemini CLI",
        argv=("gemini", "--acp"),
        package="@google/gemini-cli@0.72.0",
        provider="google",
        model="gemini-3.1-pro-preview",
        model_suffixes=("", "-customtools"),
        keys={"GEMINI_API_KEY": "x-goog-api-key"},
        url_variable="GOOGLE_GEMINI_BASE_URL",
        url="https://generativelanguage.googleapis.com",
        history=".gemini/tmp",
        login_file=".gemini/oauth_creds.json",
        arrange=_gemini,
    ),
}
