"""What every driver takes and gives."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from towline.core.reports import Access
from towline.errors import Outage, Refusal
from towline.settings.model import AgentChoice, PermissionRule, Role


class ProviderOutage(Outage):
    """The model's provider is down, or its quota or rate limit is reached."""


class BudgetSpent(Refusal):
    """`Request.charge` said stop."""


@dataclass(frozen=True)
class Charge:
    """One model call, as the gateway counted it."""

    model: str
    usd: float
    tokens: int


@dataclass(frozen=True)
class Media:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Request:
    role: Role
    agent: AgentChoice
    session: str
    """Letters, digits and dashes. The same name continues the same conversation."""
    message: str
    """Names this prompt. Sent again after a crash, it carries on or returns the finished answer, repeating nothing."""
    prompt: str
    """Stands by itself, for an agent that remembers nothing of the session."""
    follow_up: str
    """Sent in place of `prompt` where the session has history."""
    state: Path
    """This session's own folder, kept between runs."""
    workspace: Path | None
    """None for `plan`. Read-only for `triage`."""
    readable: tuple[Path, ...]
    """Host folders that git needs in the workspace, to be mounted read-only at their own paths."""
    cache: Path | None
    """None for a run that must share no cache."""
    charge: Callable[[Charge], Awaitable[bool]]
    """False ends the run with `BudgetSpent`."""
    activity: Callable[[str], None]
    """Takes one line of live progress at a time."""
    stranger: bool = False
    """The prompt or the code holds a stranger's text."""
    rules: tuple[PermissionRule, ...] = ()
    decided: Mapping[Access, bool] = field(default_factory=dict)
    """People's answers to earlier `ask` rules in this round."""
    repository_files: Mapping[str, bytes] = field(default_factory=dict)
    """The base commit's agent settings, agent definitions and skills, by path."""
    media: tuple[Media, ...] = ()
    media_model: str | None = None


@dataclass(frozen=True)
class FinalText:
    text: str


@dataclass(frozen=True)
class Questions:
    """The agent used its own question tool, or needs a transcript of an attachment. The run has ended."""

    questions: tuple[str, ...]


Answer = FinalText | Questions | Access


class Stopped(Exception):
    """Carries what the agent waits for out of a driver, ending its processes on the way."""

    def __init__(self, answer: Questions | Access) -> None:
        self.answer = answer


@dataclass(frozen=True)
class Door:
    """A way into an OpenCode session for its own terminal UI."""

    program: str
    url: str
    password: str = field(repr=False)
    session: str
    running: bool
    """Towline's own run is under way, and the door closes when it ends."""

    @property
    def argv(self) -> list[str]:
        return [self.program, "--server", self.url, "--session", self.session]

    @property
    def env(self) -> dict[str, str]:
        return {"OPENCODE_PASSWORD": self.password}
