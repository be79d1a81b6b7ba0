"""What a decision asks to have done. Steps report back; the others only need to happen."""

from dataclasses import dataclass
from typing import Annotated, Literal

from towline.core.facts import Person
from towline.core.steps import ActiveStep
from towline.core.tagged import Tagged

Topic = Literal["note", "help", "plan", "question", "access", "push", "blocked", "failed", "human_review", "report"]


@dataclass(frozen=True)
class Say:
    """A new comment, made from the template named by `topic`."""

    number: int
    topic: Topic
    text: str = ""
    detail: str = ""
    items: tuple[str, ...] = ()
    code: str = ""
    to: str | None = None
    """A login to mention."""


@dataclass(frozen=True)
class React:
    number: int
    comment: int | None
    inline: bool = False


@dataclass(frozen=True)
class Summon:
    """Request a review. Post `notice` too if it names objections, or if the forge will not take the request."""

    login: str | None
    notice: Say


@dataclass(frozen=True)
class AnswerThread:
    pull: int
    thread: int
    text: str


@dataclass(frozen=True)
class Dequeue:
    pull: int


@dataclass(frozen=True)
class Alert:
    """Run the operator's `notice` command."""

    reason: str


@dataclass(frozen=True)
class Assign:
    """Hand another issue to its own ticket, for a batch."""

    number: int
    requester: Person | None
    start: bool


@dataclass(frozen=True)
class TickBoxes:
    keys: tuple[str, ...]


Errand = Say | React | Summon | AnswerThread | Dequeue | Alert | Assign | TickBoxes
Effect = Annotated[ActiveStep | Errand, Tagged]
