"""What Towline asks of a forge, for one repository.

Calls raise `Outage` (network, 5xx on a read, rate limit), `Refusal` (token, permission, rule), `Gone` or `Problem`.
A write is sent once. If its reply is lost it raises `Outage`, and the caller looks before writing again.
Text is sent as given: callers clean it first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from towline.core.facts import BranchRules, Check, CheckFailure, Comment, Edit, Issue, Person, Pull, Review
from towline.errors import Refusal


class Gone(Refusal):
    """The thing was deleted, or moved to another repository. The message says which."""


@dataclass(frozen=True)
class Repository:
    id: int
    name: str
    """`owner/name` as the forge has it now, in lower case."""
    default_branch: str
    clone_url: str
    url: str
    can_push: bool
    me: Person
    """The account that Towline acts as."""
    my_email: str
    app_name: str | None
    now: float
    """The forge's clock."""
    limits: tuple[str, ...] = ()
    """What this token cannot do and how Towline makes up for it, for the operator."""


@dataclass(frozen=True)
class Activity:
    """What moved in the repository. It says only where to look, and may repeat rows."""

    issues: tuple[Issue, ...]
    comments: tuple[Comment, ...]
    cursor: float
    """The `since` of the next call, by the forge's clock."""


@dataclass(frozen=True)
class InlineNote:
    path: str
    line: int
    body: str


@dataclass(frozen=True)
class LabelStyle:
    name: str
    colour: str
    description: str


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Quota:
    remaining: int | None
    reset_at: float | None
    requests: int
    """Sent so far by this repository's client, 304s included."""
    charged: int = 0
    """Those of them that were not answered with 304, and so cost quota."""


class Feeds(Protocol):
    async def repository(self) -> Repository: ...

    async def activity(self, since: float) -> Activity:
        """Issues, pull requests and comments (inline too) updated since about then.

        It costs no quota, and returns no rows, when nothing changed since this client's last call that returned.
        """

    async def issues(self, since: float | None = None) -> list[Issue]:
        """Every open issue, or every open one updated since then. No pull requests."""

    async def git_token(self) -> str:
        """The password for git over HTTP, valid now. The user name is `x-access-token`."""

    async def can_write(self, person: Person) -> bool:
        """Remembered for a few seconds at most, and revalidated for free where the forge allows."""

    def was_stranger(self, person: Person) -> bool:
        """Whether `can_write` last said no, within the hour. It asks nothing of the forge."""

    def quota(self) -> Quota: ...

    async def ready_to_write(self) -> None:
        """Waits for a turn to write and keeps it for the next `merge`, which then goes out at once.

        It also forgets what `can_write` and `rules` remember, so that the reads in between are live.
        """


class Issues(Protocol):
    async def issue(self, number: int) -> Issue: ...

    async def edits(self, number: int) -> list[Edit]:
        """Every change to the title or body since it was opened. An unknown editor is `GHOST`."""

    async def labellers(self, number: int) -> dict[str, Edit]:
        """Who last applied each label and when, by lower-case name."""

    async def comments(self, number: int) -> list[Comment]:
        """The whole conversation, oldest first."""

    async def sub_issues(self, number: int) -> list[str]:
        """As `owner/repo#N` in lower case, in the forge's order. Empty where the forge has none."""

    async def blocked_by(self, number: int) -> list[str]: ...

    async def closing_pulls(self, number: int) -> list[Pull]:
        """Open pull requests that say that they close the issue."""

    async def attachments(self, number: int, texts: Sequence[str]) -> tuple[list[Attachment], list[str]]:
        """The files that these texts of the issue link on the forge's own hosts, and a line for each one left out."""

    async def own_issues(self, since: float) -> list[Issue]:
        """Issues that Towline's account opened since then, open or closed."""

    async def create_issue(self, title: str, body: str) -> Issue: ...

    async def edit_issue(self, number: int, body: str) -> None: ...

    async def close_issue(self, number: int, reason: Literal["completed", "not_planned", "duplicate"]) -> None: ...

    async def create_comment(self, number: int, body: str) -> Comment: ...

    async def edit_comment(self, comment_id: int, body: str) -> None:
        """Raises `Gone` if it was deleted."""

    async def react(self, number: int, comment_id: int | None, inline: bool = False) -> None:
        """Puts eyes on a comment, or on the issue itself. Safe to repeat."""

    async def add_labels(self, number: int, names: Sequence[str]) -> None:
        """Creates those that the repository lacks."""

    async def remove_label(self, number: int, name: str) -> None:
        """Safe to repeat."""

    async def labels(self) -> list[LabelStyle]: ...

    async def save_label(self, label: LabelStyle, *, exists: bool) -> None: ...


class Pulls(Protocol):
    async def pull(self, number: int) -> Pull: ...

    async def pulls_from(self, branch: str) -> list[Pull]:
        """Of any state, newest first, from this repository's own branch and never a fork's."""

    async def reviews(self, number: int) -> list[Review]:
        """Oldest first, pending ones too."""

    async def inline_comments(self, number: int) -> list[Comment]: ...

    async def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        """Raises `Outage` if the forge says that one exists already, so that the caller looks again."""

    async def edit_pull(self, number: int, body: str, title: str | None = None) -> None: ...

    async def create_review(self, number: int, commit: str, body: str, notes: Sequence[InlineNote]) -> bool:
        """A review that only comments. False if the forge turned down its inline notes."""

    async def edit_review(self, number: int, review_id: int, body: str) -> None: ...

    async def reply_inline(self, number: int, thread: int, body: str) -> None: ...

    async def request_review(self, number: int, login: str) -> bool:
        """False if that person cannot be asked, as a pull request's author cannot."""

    async def merge(
        self, number: int, commit: str, method: str, title: str, *, message: str = "", queue: bool = False
    ) -> str | None:
        """Asks to merge exactly that commit.

        Returns None if the forge accepted, or else why it declined. Only `pull` can confirm a merge.
        """

    async def dequeue(self, number: int) -> None:
        """Takes the pull request out of the merge queue, if it is in one."""

    async def delete_branch(self, branch: str, commit: str) -> None:
        """Leaves a branch that has moved past that commit. Safe to repeat."""


class Checks(Protocol):
    async def rules(self, branch: str) -> BranchRules: ...

    async def checks(self, commit: str) -> list[Check]:
        """Check runs and statuses from all pages, and workflow runs that have no job yet. Takes a branch too."""

    async def explain(self, commit: str, check: Check) -> CheckFailure: ...

    async def rerun(self, commit: str, checks: Sequence[Check]) -> bool:
        """False if the forge would not."""


class Forge(Feeds, Issues, Pulls, Checks, Protocol):
    """One repository on one forge."""
