"""Reads webhook deliveries from either forge, and the event payloads of Actions.

A delivery only says where to look. Whatever is decided is decided from a fresh read.
"""

import hmac
from dataclasses import dataclass, replace
from urllib.parse import parse_qs

from towline.core.facts import Comment
from towline.forge.protocol import Activity
from towline.forge.readers import Plain, one
from towline.forge.rows import CommentRow, InlineHintRow, IssueRow, LabelRow, UserRow, person
from towline.text import markers

SUBJECT_EVENTS = ("issue", "pull_request", "sub_issues")
"""Prefixes: each forge has its own family of names."""
OTHER_EVENTS = ("status", "check_run", "check_suite", "workflow_run", "workflow_job", "push", "repository")


@dataclass(frozen=True)
class Delivery:
    repo: str
    """`owner/name` in lower case."""
    repo_id: int
    numbers: tuple[int, ...] = ()
    """The issues and pull requests concerned."""
    commits: tuple[str, ...] = ()
    """Those whose CI moved."""
    check: str | None = None
    """The one check that moved, if the event is about only one."""
    changed_by: int | None = None
    """Whose act it was, if it brought no new words: a label, an edit, a push, a closing."""
    activity: Activity | None = None
    """The issue and the comment as the payload has them, for skipping what cannot matter. Its cursor is 0."""


@dataclass(slots=True)
class Named:
    id: int
    full_name: str


@dataclass(slots=True)
class Numbered:
    number: int
    repository_url: str = ""


@dataclass(slots=True)
class Build:
    head_sha: str
    name: str | None = None
    pull_requests: list[Numbered | None] | None = None


@dataclass(slots=True)
class Envelope(Plain):
    repository: Named
    label: LabelRow | None = None
    action: str = ""
    sender: UserRow | None = None
    sha: str = ""
    context: str | None = None
    issue: Numbered | None = None
    pull_request: Numbered | None = None
    parent_issue: Numbered | None = None
    sub_issue: Numbered | None = None
    blocked_issue: Numbered | None = None
    blocking_issue: Numbered | None = None
    check_run: Build | None = None
    check_suite: Build | None = None
    workflow_run: Build | None = None
    workflow_job: Build | None = None


@dataclass(slots=True)
class Verdict:
    id: int = 0
    user: UserRow | None = None
    body: str | None = None


@dataclass(slots=True)
class Conversation:
    issue: IssueRow | None = None
    pull_request: IssueRow | None = None
    comment: InlineHintRow | CommentRow | None = None
    review: Verdict | None = None

    def fact(self) -> Activity | None:
        if not (row := self.issue or self.pull_request):
            return None
        issue = replace(row.fact(), is_pull=True) if self.pull_request else row.fact()
        if (review := self.review) and review.body and markers.key_of(review.body):
            # Given as a comment, Towline's own review is known for an echo as its comments are.
            return Activity(
                (issue,), (Comment(review.id, issue.number, person(review.user), review.body, 0),), cursor=0
            )
        return Activity((issue,), (self.comment.fact(),) if self.comment else (), cursor=0)


ENVELOPE = one(Envelope)
CONVERSATION = one(Conversation)


def is_authentic(body: bytes, signature_header: str | None, secret: str) -> bool:
    """`signature_header` is the value of `X-Hub-Signature-256`, which both forges send."""
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    given = (signature_header or "").strip().lower()
    return bool(secret) and given.isascii() and hmac.compare_digest(expected, given)


def read(event_name: str, body: bytes) -> Delivery | None:
    """`event_name` is `X-GitHub-Event`, or `GITHUB_EVENT_NAME`. None if it is unreadable or cannot matter."""
    event = event_name.strip().lower()
    if not event.startswith(SUBJECT_EVENTS) and event not in OTHER_EVENTS:
        return None
    try:
        # A hook's default content type on GitHub is a form.
        body = parse_qs(body.decode())["payload"][0].encode() if body.startswith(b"payload=") else body
        payload = ENVELOPE(body)
    except (ValueError, KeyError):
        return None
    if payload.label and payload.label.name == "agent/in-progress":
        return None
    repo = payload.repository.full_name.lower()
    builds = list(filter(None, (payload.check_run, payload.check_suite, payload.workflow_run, payload.workflow_job)))
    subjects = filter(
        None,
        (
            *(payload.issue, payload.pull_request),
            *(payload.parent_issue, payload.sub_issue, payload.blocked_issue, payload.blocking_issue),
            *(pull for build in builds for pull in build.pull_requests or ()),
        ),
    )
    numbers = [
        row.number for row in subjects if not row.repository_url or row.repository_url.lower().endswith(f"/{repo}")
    ]
    is_change = event == "pull_request" or (event == "issues" and payload.action != "opened")
    return Delivery(
        repo=repo,
        repo_id=payload.repository.id,
        numbers=tuple(dict.fromkeys(numbers)),
        commits=(payload.sha,) if event == "status" and payload.sha else tuple({build.head_sha for build in builds}),
        check=job.name if (job := payload.check_run or payload.workflow_job) else payload.context,
        changed_by=person(payload.sender).id if is_change else None,
        activity=_activity(body),
    )


def _activity(body: bytes) -> Activity | None:
    try:
        return CONVERSATION(body)
    except ValueError:
        # Some events carry a cut-down issue. The numbers still say where to look.
        return None
