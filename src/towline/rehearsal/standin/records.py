"""The records that a repository holds. Times are seconds by the stand-in's clock."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from towline.rehearsal.standin.git import Bare

Json = dict[str, Any]
ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False)
class User:
    id: int
    login: str
    role: str
    type: str = "User"
    deleted: bool = False
    nulled: bool = False
    """Deleted, and shown as null instead of `ghost` wherever GitHub's description allows that."""


@dataclass(eq=False)
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(eq=False)
class Reaction:
    id: int
    user: User
    content: str
    created: float


@dataclass(eq=False, kw_only=True)
class Post:
    id: int
    user: User
    body: str | None
    created: float
    updated: float
    reactions: list[Reaction] = field(default_factory=list)


@dataclass(eq=False)
class Revision:
    editor: User
    at: float
    body: str | None


@dataclass(eq=False, kw_only=True)
class Issue(Post):
    repo: Repo
    number: int
    title: str
    state: str = "open"
    state_reason: str | None = None
    closed: float | None = None
    closed_by: User | None = None
    locked: bool = False
    labels: list[Label] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)
    parent: Issue | None = None
    children: list[Issue] = field(default_factory=list)
    blocked_by: list[Issue] = field(default_factory=list)
    blocking: list[Issue] = field(default_factory=list)
    pull: Pull | None = None


@dataclass(eq=False, kw_only=True)
class Comment(Post):
    issue: Issue


@dataclass(eq=False)
class Event:
    id: int
    issue: Issue
    actor: User
    name: str
    created: float
    details: Json


@dataclass(eq=False)
class Review:
    id: int
    user: User
    body: str
    commit: str
    state: str = "PENDING"
    submitted: float | None = None


@dataclass(eq=False, kw_only=True)
class InlineComment(Post):
    pull: Pull
    review: Review
    commit: str
    path: str
    hunk: str
    line: int | None
    side: str
    start_line: int | None = None
    reply_to: int | None = None


@dataclass(eq=False)
class MergeRequest:
    uuid: str
    user: User
    sha: str
    options: Json
    status: str = "pending"
    message: str = "The merge request is pending."


@dataclass(eq=False, kw_only=True)
class Pull:
    id: int
    issue: Issue
    source: Repo
    branch: str
    head: str
    base: str
    base_sha: str
    """The base as it stood when the head last moved: GitHub does not keep this one current."""
    draft: bool = False
    maintainer_can_modify: bool = False
    merged_by: User | None = None
    merge_commit: str | None = None
    reviews: list[Review] = field(default_factory=list)
    comments: list[InlineComment] = field(default_factory=list)
    reviewers: list[User] = field(default_factory=list)
    merge_requests: list[MergeRequest] = field(default_factory=list)
    queued: MergeRequest | None = None
    old_head: str = ""
    stale_reads: int = 0
    """How many more replies show `old_head`."""
    unsure_reads: int = 0
    """How many more replies show `mergeable: null`."""


@dataclass(eq=False)
class Status:
    id: int
    user: User
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    created: float


@dataclass(eq=False)
class App:
    id: int
    slug: str
    bot: User
    permissions: dict[str, str] = field(default_factory=dict)
    public_key: str = ""
    installation: int = 0
    repositories: list[str] | None = None
    token_seconds: float = 3600


@dataclass(eq=False, kw_only=True)
class CheckRun:
    """Also an Actions job, which has the same id."""

    id: int
    app: App
    suite: int
    sha: str
    name: str
    started: float
    status: str = "queued"
    conclusion: str | None = None
    completed: float | None = None
    details_url: str | None = None
    external_id: str = ""
    output: Json = field(default_factory=dict)
    annotations: list[Json] = field(default_factory=list)
    run: Run | None = None
    attempt: int = 1
    log: str | None = None
    steps: list[Json] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class Run:
    id: int
    suite: int
    user: User
    sha: str
    name: str
    event: str
    created: float
    status: str = "queued"
    conclusion: str | None = None
    attempt: int = 1
    jobs: list[CheckRun] = field(default_factory=list)


@dataclass(eq=False)
class Hook:
    id: int
    config: Json
    events: list[str]
    active: bool
    created: float


@dataclass
class Quirks:
    """Ways in which one repository can be told to behave as GitHub sometimes does."""

    head_lag: int = 0
    mergeable_lag: int = 0
    refuse_workflows: bool = False
    refuse_prefix: str = ""
    free_plan: bool = False
    hold_async_merges: bool = False
    drop_webhooks: bool = False


@dataclass(eq=False, kw_only=True)
class Repo:
    id: int
    owner: User
    name: str
    git: Bare
    created: float
    pushed: float
    settings: Json
    wiki: Bare | None = None
    parent: Repo | None = None
    version: int = 0
    """Rises whenever a reply about this repository may have changed."""
    last_number: int = 0
    roles: dict[User, str] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    issues: dict[int, Issue] = field(default_factory=dict)
    departed: dict[int, Issue | None] = field(default_factory=dict)
    """Where each transferred issue went, or None for a deleted one."""
    pulls: list[Pull] = field(default_factory=list)
    comments: dict[int, Comment] = field(default_factory=dict)
    inline_comments: dict[int, InlineComment] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    statuses: dict[str, list[Status]] = field(default_factory=dict)
    check_runs: dict[int, CheckRun] = field(default_factory=dict)
    runs: dict[int, Run] = field(default_factory=dict)
    hooks: dict[int, Hook] = field(default_factory=dict)
    rulesets: dict[int, Json] = field(default_factory=dict)
    protection: dict[str, Json] = field(default_factory=dict)
    quirks: Quirks = field(default_factory=Quirks)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def default_branch(self) -> str:
        return str(self.settings["default_branch"])

    def role(self, user: User) -> str:
        role = "admin" if user is self.owner else self.roles.get(user, user.role)
        return "read" if role == "none" and not self.settings["private"] else role

    def allows(self, user: User, role: str) -> bool:
        return ROLES.index(self.role(user)) >= ROLES.index(role)

    def open_pulls(self) -> list[Pull]:
        return [pull for pull in self.pulls if pull.issue.state == "open"]
