"""What happens to an issue or a pull request, with the event and the webhook that each change leaves."""

import re

from towline.rehearsal.standin import webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import Comment, Event, Issue, Label, Repo, Revision, User
from towline.rehearsal.standin.replies import invalid
from towline.rehearsal.standin.shapes import issues
from towline.rehearsal.standin.world import World

CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
    r"(?:([\w.-]+/[\w.-]+)?#|GH-|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d{1,18})\b",
    re.IGNORECASE,
)


def new_issue(world: World, repo: Repo, user: User, title: str, body: str | None, at: float) -> Issue:
    repo.last_number += 1
    number, id = repo.last_number, world.next_id()
    issue = Issue(id=id, repo=repo, number=number, user=user, title=title, body=body or None, created=at, updated=at)
    repo.issues[number] = world.issues[id] = issue
    return issue


def new_comment(world: World, issue: Issue, user: User, body: str | None, at: float) -> Comment:
    comment = Comment(id=world.next_id(), issue=issue, user=user, body=body, created=at, updated=at)
    issue.repo.comments[comment.id] = comment
    issue.comments.append(comment)
    issue.updated = max(issue.updated, at)
    return comment


def title_from(fields: Fields) -> str:
    if not (title := fields.need("title", str).strip()):
        raise invalid("Issue", "title", "missing_field")
    if len(title) > 256:
        raise invalid("Issue", "title", "custom", "title is too long (maximum is 256 characters)")
    return title


def record(call: Call, issue: Issue, name: str, **details: object) -> None:
    issue.updated = call.now()
    issue.repo.version += 1
    event = Event(call.world.next_id(), issue, call.user, name, issue.updated, details)
    issue.events.append(event)
    issue.repo.events.append(event)


def rewrite(call: Call, issue: Issue) -> None:
    """Applies the request's `title` and `body`."""
    title = title_from(call.fields) if call.fields.get("title", str) is not None else issue.title
    body = (call.fields.text("Issue") or None) if "body" in call.fields else issue.body
    changes = {}
    if title != issue.title:
        record(call, issue, "renamed", rename={"from": issue.title, "to": title})
        changes["title"], issue.title = {"from": issue.title}, title
    if body != issue.body:
        # GitHub's history starts with the first text, but only once there has been an edit.
        issue.revisions = issue.revisions or [Revision(issue.user, issue.created, issue.body)]
        issue.updated = call.now()
        issue.revisions.append(Revision(call.user, issue.updated, body))
        changes["body"], issue.body = {"from": issue.body or ""}, body
    if changes:
        webhooks.about_issue(call, issue, "edited", changes=changes)


def close(call: Call, issue: Issue, reason: str | None = None, commit: str | None = None) -> None:
    if issue.state == "open":
        issue.state, issue.closed, issue.closed_by = "closed", call.now(), call.user
        issue.state_reason = None if issue.pull else reason or "completed"
        if issue.pull:
            issue.pull.queued = None
        record(call, issue, "closed", commit_id=commit)
        # Related issues count the open ones among them, and may be in other repositories.
        call.world.version += bool(issue.parent or issue.blocking or issue.blocked_by)
        webhooks.about_issue(call, issue, "closed")


def reopen(call: Call, issue: Issue) -> None:
    if issue.state == "closed":
        issue.state, issue.closed, issue.state_reason = "open", None, None if issue.pull else "reopened"
        record(call, issue, "reopened")
        call.world.version += bool(issue.parent or issue.blocking or issue.blocked_by)
        webhooks.about_issue(call, issue, "reopened")


def relabel(call: Call, issue: Issue, labels: list[Label]) -> None:
    changes = [("unlabeled", label) for label in issue.labels if label not in labels]
    changes += [("labeled", label) for label in dict.fromkeys(labels) if label not in issue.labels]
    for action, label in changes:
        (issue.labels.append if action == "labeled" else issue.labels.remove)(label)
        record(call, issue, action, label={"name": label.name, "color": label.color})
        webhooks.about_issue(call, issue, action, label=issues.label(call, label))


def closed_by_text(world: World, repo: Repo, text: str | None) -> list[Issue]:
    """The issues that closing keywords in this text name."""
    named = []
    for short, linked, number in CLOSING.findall(text or ""):
        home = world.repo_names.get((short or linked or repo.full_name).lower())
        if home and (issue := home.issues.get(int(number))) and not issue.pull:
            named.append(issue)
    return named


def obey_keywords(call: Call, repo: Repo, text: str | None, commit: str | None = None) -> None:
    for issue in closed_by_text(call.world, repo, text):
        if issue.repo.allows(call.user, "triage"):
            close(call, issue, commit=commit)
