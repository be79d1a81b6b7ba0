"""What a script is given and what it may answer."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

_ROLE = re.compile(r"^# Role: (\w+)", re.MULTILINE)
SCRIPT_TOOL = "exec"
"""Codex gives newer models only this, whose `input` is JavaScript that calls its other tools."""
_SHELL_TOOLS = {"shell": "command", "Bash": "command", "exec_command": "cmd", "run_shell_command": "command"}


@dataclass(frozen=True)
class Call:
    """Calls one of the agent's tools by the agent's own name for it."""

    tool: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Shell:
    """Runs a command with whichever shell tool the agent offers."""

    command: str

    def call(self, offered: Sequence[str]) -> Call:
        if SCRIPT_TOOL in offered:
            code = f"text((await tools.exec_command({json.dumps({'cmd': self.command})})).output)"
            return Call(SCRIPT_TOOL, {"input": code})
        tool = next((name for name in _SHELL_TOOLS if name in offered), "shell")
        return Call(tool, {_SHELL_TOOLS[tool]: self.command})


@dataclass(frozen=True)
class Failure:
    status: int
    message: str = "scripted failure"
    code: str = "error"
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Message:
    sender: Literal["system", "user", "model", "tool", "media"]
    text: str
    """For `media`, its type."""


@dataclass(frozen=True)
class Conversation:
    """One request to the model."""

    model: str
    messages: tuple[Message, ...]
    tools: tuple[str, ...]
    headers: Mapping[str, str]
    """With names in lower case."""

    def texts(self, sender: str) -> tuple[str, ...]:
        return tuple(message.text for message in self.messages if message.sender == sender)

    @property
    def _start(self) -> int:
        # Agents add user messages of their own, and so does Towline after a crash. Those have no role line.
        users = [index for index, message in enumerate(self.messages) if message.sender == "user"]
        return max([index for index in users if _ROLE.search(self.messages[index].text)] or users or [0])

    @property
    def prompt(self) -> str:
        """The latest prompt or follow-up, without what the agent has put before it."""
        text = self.messages[self._start].text if self.messages else ""
        return text[found.start() :] if (found := _ROLE.search(text)) else text

    @property
    def role(self) -> str | None:
        """None for a request that Towline did not word, such as a sub-agent's."""
        return found[1] if (found := _ROLE.search(self.prompt)) else None

    @property
    def step(self) -> int:
        """How often the model has answered since the prompt."""
        return sum(message.sender == "model" for message in self.messages[self._start :])

    @property
    def results(self) -> tuple[str, ...]:
        """What the tools have returned since the prompt."""
        return tuple(message.text for message in self.messages[self._start :] if message.sender == "tool")

    @property
    def system(self) -> str:
        return "\n".join(self.texts("system"))

    @property
    def media(self) -> tuple[str, ...]:
        return self.texts("media")

    @property
    def key(self) -> str:
        named = self.headers.get("x-api-key") or self.headers.get("x-goog-api-key")
        return named or self.headers.get("authorization", "").removeprefix("Bearer ")


Reply = str | Call | Shell | Failure
Script = Callable[[Conversation], Reply]


def steps(*replies: Reply) -> Script:
    """Answers each prompt with these replies in order, and stays on the last."""
    return lambda conversation: replies[min(conversation.step, len(replies) - 1)]
