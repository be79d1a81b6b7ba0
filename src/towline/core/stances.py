"""How a ticket stands towards its step."""

from dataclasses import dataclass
from typing import Annotated, Literal

from towline.core.reports import Access
from towline.core.steps import Ending
from towline.core.tagged import Tagged

Status = Literal[
    "idle", "queued", "running", "waiting", "blocked", "failed", "cancelling", "watching", "closing", "closed",
    "finished",
]  # fmt: skip


@dataclass(frozen=True)
class Idle:
    """Nobody has asked for anything. Such a ticket only remembers the comments that it has answered."""


@dataclass(frozen=True)
class Working:
    effect: int
    began: bool


@dataclass(frozen=True)
class Retrying:
    at: float
    reason: str


@dataclass(frozen=True)
class Waiting:
    reason: str
    on_person: bool = False


@dataclass(frozen=True)
class Asking:
    about: Literal["question", "plan", "access", "push"]
    post: str
    """The key of the comment that asks. Only what comes after that comment can answer it."""
    at: float
    text: str
    reason: str
    code: str = ""
    """The ID that `/allow` and `/deny` take."""
    access: Access | None = None


@dataclass(frozen=True)
class Blocked:
    reason: str
    over_budget: bool = False


@dataclass(frozen=True)
class Failed:
    reason: str


@dataclass(frozen=True)
class Watching:
    reason: str = "The round was cancelled; new feedback or `/run` starts another"


@dataclass(frozen=True)
class Closed:
    reason: str = "The operator stopped tracking this ticket; `towline resumetracking` takes it up again"


@dataclass(frozen=True)
class Finished:
    ending: Ending
    reason: str


Halted = Blocked | Watching | Closed | Finished


@dataclass(frozen=True)
class Stopping:
    """The running effect must end before the ticket can come to `then`."""

    effect: int
    then: Annotated[Halted, Tagged]


Stance = Annotated[Idle | Working | Retrying | Waiting | Asking | Failed | Halted | Stopping, Tagged]
