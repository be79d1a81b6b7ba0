"""The JSON that both forges send, cut down to the fields in use.

Words such as states stay plain strings, because forges add new ones without notice.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from towline.core.facts import GHOST, Comment, Issue, Label, Person, Pull, Spot
from towline.forge.protocol import LabelStyle
from towline.forge.readers import Plain, many, one


@dataclass(slots=True)
class UserRow:
    id: int
    login: str
    type: str = "User"

    def fact(self) -> Person:
        # Gitea gives its built-in accounts negative ids: -1 is a deleted user, the others are its own robots.
        if self.login.lower() == GHOST.login or self.id in (0, -1):
            return GHOST
        return Person(self.id, self.login, bot=self.type == "Bot" or self.id < 0)


def person(user: UserRow | None) -> Person:
    return user.fact() if user else GHOST


@dataclass(slots=True)
class LabelRow(Plain):
    name: str
    id: int = 0
    color: str | None = None
    description: str | None = None

    def style(self) -> LabelStyle:
        return LabelStyle(self.name, (self.color or "").removeprefix("#"), self.description or "")


@dataclass(slots=True)
class Present:
    """An object of which only the presence matters."""


@dataclass(slots=True, kw_only=True)
class IssueRow:
    number: int
    title: str
    state: str
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: UserRow | None = None
    labels: list[LabelRow] | None = None
    html_url: str = ""
    pull_request: Present | None = None

    def fact(self) -> Issue:
        return Issue(
            number=self.number,
            title=self.title,
            body=self.body or "",
            author=person(self.user),
            created_at=self.created_at.timestamp(),
            updated_at=self.updated_at.timestamp(),
            open=self.state == "open",
            is_pull=self.pull_request is not None,
            labels=_labels(self.labels),
            url=self.html_url,
        )


def _labels(rows: list[LabelRow] | None) -> tuple[Label, ...]:
    return tuple(Label(row.name.lower()) for row in rows or ())


@dataclass(slots=True, kw_only=True)
class CommentRow:
    id: int
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: UserRow | None = None
    issue_url: str = ""
    pull_request_url: str = ""

    def spot(self) -> Spot | None:
        return None

    def fact(self) -> Comment:
        number = re.search(r"/(\d+)$", self.issue_url or self.pull_request_url)
        if not number:
            raise ValueError("a comment names no issue")
        return Comment(
            id=self.id,
            number=int(number[1]),
            author=person(self.user),
            body=self.body or "",
            created_at=self.created_at.timestamp(),
            edited=self.updated_at > self.created_at,
            spot=self.spot(),
        )


@dataclass(slots=True, kw_only=True)
class InlineCommentRow(CommentRow):
    path: str
    line: int | None = None
    in_reply_to_id: int | None = None
    pull_request_review_id: int | None = None
    diff_hunk: str = ""

    def spot(self) -> Spot:
        return Spot(self.path, self.line, self.in_reply_to_id or self.id, self.pull_request_review_id, self.diff_hunk)


@dataclass(slots=True, kw_only=True)
class InlineHintRow(InlineCommentRow):
    def fact(self) -> Comment:
        # Submitting a review updates the comments drafted in it, which only the review can tell from an edit.
        return replace(InlineCommentRow.fact(self), edited=False)


@dataclass(slots=True)
class Identified:
    id: int


@dataclass(slots=True)
class Tip:
    ref: str
    sha: str
    label: str = ""
    repo: Identified | None = None


@dataclass(slots=True, kw_only=True)
class PullRow:
    number: int
    title: str
    state: str
    head: Tip
    base: Tip
    body: str | None = None
    user: UserRow | None = None
    labels: list[LabelRow] | None = None
    html_url: str = ""
    draft: bool = False
    merged: bool = False
    merged_at: str | None = None

    def pull(self) -> Pull:
        return Pull(
            number=self.number,
            title=self.title,
            body=self.body or "",
            author=person(self.user),
            head=self.head.sha,
            branch=self.head.ref,
            base=self.base.ref,
            state="merged" if self.merged or self.merged_at else "open" if self.state == "open" else "closed",
            draft=self.draft,
            # A head with no repository was in a fork that has been deleted.
            from_fork=self.head.repo is None or self.head.repo != self.base.repo,
            labels=_labels(self.labels),
            url=self.html_url,
        )


@dataclass(slots=True)
class Access:
    push: bool = False
    admin: bool = False


@dataclass(slots=True, kw_only=True)
class RepositoryRow(Plain):
    id: int
    full_name: str
    default_branch: str
    clone_url: str
    html_url: str
    owner: UserRow
    private: bool = False
    archived: bool = False
    permissions: Access | None = None
    allow_squash_merge: bool = True
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True
    # Gitea's names for the last two.
    allow_merge_commits: bool = True
    allow_rebase: bool = True

    def merge_methods(self) -> tuple[str, ...]:
        allowed = {
            "squash": self.allow_squash_merge,
            "merge": self.allow_merge_commit and self.allow_merge_commits,
            "rebase": self.allow_rebase_merge and self.allow_rebase,
        }
        return tuple(method for method in allowed if allowed[method])


@dataclass(slots=True)
class PermissionRow(Plain):
    permission: str
    user: Identified | None = None

    def lets_write(self, who: Person) -> bool:
        # The question names a login, which can pass to someone else.
        return self.permission in ("write", "admin", "owner") and (self.user is None or self.user.id == who.id)


USER = one(UserRow)
ISSUE, ISSUES = one(IssueRow), many(IssueRow)
COMMENT, COMMENTS = one(CommentRow), many(CommentRow)
LABEL, LABELS = one(LabelRow), many(LabelRow)
REPOSITORY = one(RepositoryRow)
PERMISSION = one(PermissionRow)
