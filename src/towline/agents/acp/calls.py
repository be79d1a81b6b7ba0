"""What an ACP tool call asks for."""

import re
import shlex
from typing import Any

ACTIONS = {
    **dict.fromkeys(("edit", "delete", "move"), "edit"),
    "execute": "shell",
    "read": "read",
    "search": "grep",
    "fetch": "webfetch",
    "think": "subagent",
}
_COMMAND = re.compile(r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[<>]&|&>|[^;&|\n])++""", re.DOTALL)


def commands_in(line: str) -> list[str]:
    """The commands of a list or a pipeline, so that a rule on one is not dodged by putting another first."""
    return [command for part in _COMMAND.findall(line) if (command := part.strip())]


def _as_line(command: Any) -> str:
    """A command comes as a line, as words, or as the words that hand a line to a shell."""
    match command:
        case [_, "-c" | "-lc", line]:
            return str(line)
        case [*words]:
            return shlex.join(map(str, words))
    return str(command)


def asked_by(call: dict[str, Any]) -> tuple[str, list[str], list[str]]:
    """The action, its resources, and the paths that it touches, in the words of `agent.permissions`."""
    action = ACTIONS.get(call.get("kind", ""), call.get("name", "other").lower())
    given = call["raw_input"] if isinstance(call.get("raw_input"), dict) else {}
    paths = [place["path"] for place in call.get("locations", [])]
    paths += [part["path"] for part in call.get("content", []) if part.get("type") == "diff"]
    if action in ("read", "edit"):
        return action, list(dict.fromkeys(paths)) or [str(given.get("file_path", "."))], []
    detail = given.get("command") or given.get("url") or given.get("pattern") or call.get("title", "")
    if action == "shell":
        return action, commands_in(_as_line(detail)), []
    return action, [str(detail)], paths
