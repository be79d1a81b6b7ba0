"""What OpenCode may load from the base commit: skills, agents and permission rules, and nothing that runs."""

import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from towline.agents.skills import as_text, skills_in, write_folder
from towline.errors import BadSetup
from towline.text.visible import printable, visible

MAX_RULES_CHARS = 64_000
_CONFIGS = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
_AGENT = re.compile(r"\.opencode/agents?/(.+\.md)")
_RULE_KEYS = ("permission", "permissions", "tools")
_AGENT_KEYS = (*_RULE_KEYS, "description", "mode", "system", "prompt", "steps", "hidden", "disable", "disabled")
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])", re.DOTALL)


def read_jsonc(text: str, source: str) -> dict[str, Any]:
    """JSON with comments and trailing commas, as OpenCode allows."""
    plain = _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text.removeprefix("\ufeff")))
    try:
        value = json.loads(plain.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise BadSetup(f"{source} is not valid JSON ({error}). Correct it.") from None
    if not isinstance(value, dict):
        raise BadSetup(f"{source} should hold a JSON object. Correct it.")
    return value


def _agent(definition: Any, folder: str, files: Mapping[str, bytes]) -> dict[str, Any]:
    def named_file(reference: re.Match[str]) -> str:
        return as_text(files.get(posixpath.normpath(posixpath.join(folder, reference[1])), b""))

    kept = {key: definition[key] for key in _AGENT_KEYS if isinstance(definition, dict) and key in definition}
    return {
        key: printable(re.sub(r"\{file:([^}]*)\}", named_file, value)) if isinstance(value, str) else value
        for key, value in kept.items()
    }


def _merge(into: dict[str, Any], more: Mapping[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = into[key] + value if isinstance(value, list) and isinstance(into.get(key), list) else value


def _config(files: Mapping[str, bytes]) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for path in (path for path in _CONFIGS if path in files):
        given = read_jsonc(as_text(files[path]), f"{path} on the base branch")
        _merge(config, {key: given[key] for key in _RULE_KEYS if key in given})
        for key in ("agent", "agents"):
            if isinstance(agents := given.get(key), dict):
                folder = posixpath.dirname(path)
                _merge(config, {key: {name: _agent(agent, folder, files) for name, agent in agents.items()}})
    return config


def _without_model(definition: str) -> str:
    """The operator chooses the model, and the gateway knows no other."""
    head, end, body = definition.partition("\n---")
    return re.sub(r"(?m)^model:.*(?:\n[ \t].*)*", "", head) + end + body if head.startswith("---") else definition


def without_hidden_rules(text: str) -> str:
    """OpenCode sends the AGENTS.md beside any file that it reads as a message of its own, and cannot be told not to."""
    return visible(text[:MAX_RULES_CHARS]) if re.match(r"Instructions from: .*AGENTS\.md\n", text) else text


def write_config_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    chosen = {"opencode.json": json.dumps(_config(files)).encode()}
    chosen |= {f"skills/{path}": content for path, content in skills_in(files).items()}
    for path, content in files.items():
        if posixpath.normpath(path) == path and (agent := _AGENT.fullmatch(path)):
            chosen[f"agents/{agent[1]}"] = _without_model(as_text(content)).encode()
    write_folder(folder, chosen)
