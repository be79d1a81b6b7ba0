"""What a forge can tell us, in the same words for every forge. Times are seconds since the epoch."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Person:
    id: int
    login: str
    bot: bool = False
    can_write: bool = False
    """Asked of the forge. False until someone asks."""


GHOST = Person(id=0, login="ghost")


@dataclass(frozen=True)
class Label:
    name: str
    """In lower case."""
    by: Person | None = None
    """Who applied it. None where that is unknown, or where Towline did."""
    at: float = 0


@dataclass(frozen=True)
class Edit:
    """One change to an issue's title, body or labels."""

    by: Person
    at: float


@dataclass(frozen=True)
class Issue:
    """An issue, or the conversation side of a pull request."""

    number: int
    title: str
    body: str
    author: Person
    created_at: float
    updated_at: float
    open: bool = True
    is_pull: bool = False
    labels: tuple[Label, ...] = ()
    url: str = ""


@dataclass(frozen=True)
class Spot:
    """Where an inline comment stands."""

    path: str
    line: int | None
    thread: int
    """The id of the thread's first comment."""
    review: int | None = None
    hunk: str = ""


@dataclass(frozen=True)
class Comment:
    id: int
    number: int
    """The issue or pull request that it is on."""
    author: Person
    body: str
    created_at: float
    edited: bool = False
    spot: Spot | None = None


ReviewState = Literal["approved", "changes_requested", "commented", "dismissed", "pending"]


@dataclass(frozen=True)
class Review:
    id: int
    author: Person
    state: ReviewState
    commit: str | None
    body: str = ""
    submitted_at: float = 0


@dataclass(frozen=True)
class Pull:
    number: int
    title: str
    body: str
    author: Person
    head: str
    branch: str
    base: str
    state: Literal["open", "closed", "merged"] = "open"
    draft: bool = False
    from_fork: bool = False
    mergeability: Literal["unknown", "clean", "conflict", "behind", "blocked"] = "unknown"
    """`behind` only where a rule demands an up-to-date branch; `blocked` by another of the forge's rules."""
    labels: tuple[Label, ...] = ()
    url: str = ""


@dataclass(frozen=True)
class Check:
    """The latest check run or commit status of that name. A state that we do not know is `failed`."""

    id: str
    """Changes when the check runs again."""
    name: str
    state: Literal["pending", "passed", "skipped", "failed"]
    summary: str = ""
    url: str = ""


@dataclass(frozen=True)
class CheckFailure:
    """What the forge knows of why a check failed."""

    check: Check
    log: str = ""
    """The end of the job's log, then its annotations, or whatever little there is."""
    started: bool = True
    """False only on evidence that the job never ran, such as a spending cap or a wait for approval."""
    can_rerun: bool = False
    red_on_base: bool = False


@dataclass(frozen=True)
class BranchRules:
    required_checks: tuple[str, ...] = ()
    required_approvals: int = 0
    up_to_date: bool = False
    signed_commits: bool = False
    merge_queue: bool = False
    merge_methods: tuple[str, ...] = ("squash", "merge", "rebase")
