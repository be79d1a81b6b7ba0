"""The corner of GitHub's GraphQL schema that REST has no answer for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from towline.rehearsal.standin import access, lifecycle, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.query_language import QueryError
from towline.rehearsal.standin.records import Issue, Json, Repo, User
from towline.rehearsal.standin.shapes import issues
from towline.rehearsal.standin.shapes.accounts import stamp


@dataclass(frozen=True)
class Field:
    type: str
    """Empty for a scalar."""
    resolve: Callable[[Call, Any, Fields], Any]
    arguments: tuple[str, ...] = ()


def plain(read: Callable[[Any], Any], type: str = "") -> Field:
    return Field(type, lambda call, thing, arguments: read(thing))


def keys(**types: str) -> dict[str, Field]:
    def key(name: str) -> Field:
        return plain(lambda mapping: mapping[name], types[name])

    return {name: key(name) for name in types}


def connection(rows: Sequence[object], arguments: Fields) -> Json:
    first, last, after = arguments.get("first", int), arguments.get("last", int), arguments.get("after", str) or "0"
    if bool(first) == bool(last) or not 0 < (size := first or last or 0) <= 100 or not after.isdecimal():
        raise QueryError("Provide a `first` or `last` value from 1 to 100 to paginate", "MISSING_PAGINATION_BOUNDARIES")
    start = int(after) if first else max(int(after), len(rows) - size)
    nodes = list(rows[start : start + size])
    end = start + len(nodes)
    info = {"hasNextPage": end < len(rows), "hasPreviousPage": start > 0, "endCursor": str(end) if nodes else None}
    return {"totalCount": len(rows), "nodes": nodes, "pageInfo": info}


def present(user: User) -> User | None:
    return None if user.deleted else user


def repository(call: Call, root: None, arguments: Fields) -> Repo:
    name = f"{arguments.need('owner', str)}/{arguments.need('name', str)}"
    if not (repo := call.world.repo_names.get(name.lower())) or not access.can_see(call.token, repo):
        raise QueryError(f"Could not resolve to a Repository with the name '{name}'.", "NOT_FOUND")
    return repo


def numbered(type: str) -> Field:
    def resolve(call: Call, repo: Repo, arguments: Fields) -> Issue:
        issue = repo.issues.get(number := arguments.need("number", int))
        if not issue or type_of(issue, type) not in kinds(type):
            raise QueryError(f"Could not resolve to an {type} with the number of {number}.", "NOT_FOUND")
        return issue

    return Field(type, resolve, ("number",))


def node_id(issue: Issue) -> str:
    return f"{'PR' if issue.pull else 'I'}_{issue.id}"


def node(call: Call, id: str) -> Issue:
    digits = id.partition("_")[2]
    issue = call.world.issues.get(int(digits)) if digits.isdecimal() else None
    if not issue or node_id(issue) != id or not access.can_see(call.token, issue.repo):
        raise QueryError(f"Could not resolve to a node with the global id of '{id}'", "NOT_FOUND")
    return issue


def closing_pulls(call: Call, issue: Issue, arguments: Fields) -> Json:
    closers = [
        pull.issue
        for repo in call.world.repos.values()
        if access.can_see(call.token, repo)
        for pull in repo.pulls
        if (pull.issue.state == "open" or pull.merged_by or arguments.get("includeClosedPrs", bool))
        and pull.base == repo.default_branch
        and issue in lifecycle.closed_by_text(call.world, repo, pull.issue.body)
    ]
    return connection(closers, arguments)


def drafting(payload: str, *, draft: bool) -> Field:
    def resolve(call: Call, root: None, arguments: Fields) -> Json:
        issue = node(call, arguments.inner("input").need("pullRequestId", str))
        if not issue.pull or issue.state != "open":
            raise QueryError("Only an open pull request can change its draft state.", "UNPROCESSABLE")
        if not (call.user is issue.user or issue.repo.allows(call.user, "write")):
            raise QueryError(f"{call.login} does not have the correct permissions.", "FORBIDDEN")
        if issue.pull.draft != draft:
            issue.pull.draft = draft
            lifecycle.record(call, issue, "convert_to_draft" if draft else "ready_for_review")
            webhooks.about_pull(call, issue.pull, "converted_to_draft" if draft else "ready_for_review")
        return {"pullRequest": issue, "clientMutationId": arguments.inner("input").get("clientMutationId", str)}

    return Field(payload, resolve, ("input",))


def dequeue(call: Call, root: None, arguments: Fields) -> Json:
    issue = node(call, arguments.inner("input").need("id", str))
    if not issue.repo.allows(call.user, "write"):
        raise QueryError(f"{call.login} does not have the correct permissions.", "FORBIDDEN")
    if not issue.pull or not issue.pull.queued:
        raise QueryError("The pull request is not in the merge queue.", "UNPROCESSABLE")
    issue.pull.queued = None
    return {"clientMutationId": arguments.inner("input").get("clientMutationId", str)}


PAGING = ("first", "last", "after")
# GraphQL drops the suffix that REST gives a bot's login.
LOGIN = {"login": plain(lambda user: user.login.removesuffix("[bot]"))}
ACCOUNT = LOGIN | {"databaseId": plain(lambda user: user.id)}
POST = {
    "id": plain(node_id),
    **{name: plain(attrgetter(name)) for name in ("number", "title")},
    "body": plain(lambda issue: issue.body or ""),
    "url": Field("", lambda call, issue, arguments: issues.page_url(call, issue)),
    "state": plain(lambda issue: "MERGED" if issue.pull and issue.pull.merged_by else issue.state.upper()),
    "repository": plain(lambda issue: issue.repo, "Repository"),
    "createdAt": plain(lambda issue: stamp(issue.created)),
    "author": plain(lambda issue: present(issue.user), "Actor"),
    "editor": plain(lambda issue: present(issue.revisions[-1].editor) if issue.revisions else None, "Actor"),
    "lastEditedAt": plain(lambda issue: stamp(issue.revisions[-1].at) if issue.revisions else None),
    "userContentEdits": Field(
        "UserContentEditConnection", lambda call, issue, arguments: connection(issue.revisions[::-1], arguments), PAGING
    ),
}
ABSTRACT = {"Actor": ("User", "Bot"), "Node": ("Issue", "PullRequest"), "IssueOrPullRequest": ("Issue", "PullRequest")}
TYPES: dict[str, dict[str, Field]] = {
    "Query": {
        "viewer": Field("User", lambda call, root, arguments: call.user),
        "repository": Field("Repository", repository, ("owner", "name")),
        "node": Field("Node", lambda call, root, arguments: node(call, arguments.need("id", str)), ("id",)),
    },
    "Mutation": {
        "markPullRequestReadyForReview": drafting("MarkPullRequestReadyForReviewPayload", draft=False),
        "convertPullRequestToDraft": drafting("ConvertPullRequestToDraftPayload", draft=True),
        "dequeuePullRequest": Field("DequeuePullRequestPayload", dequeue, ("input",)),
    },
    "DequeuePullRequestPayload": keys(clientMutationId=""),
    "MarkPullRequestReadyForReviewPayload": keys(pullRequest="PullRequest", clientMutationId=""),
    "ConvertPullRequestToDraftPayload": keys(pullRequest="PullRequest", clientMutationId=""),
    "Repository": {
        "databaseId": plain(lambda repo: repo.id),
        "nameWithOwner": plain(lambda repo: repo.full_name),
        "issue": numbered("Issue"),
        "pullRequest": numbered("PullRequest"),
        "issueOrPullRequest": numbered("IssueOrPullRequest"),
    },
    "Issue": POST
    | {"closedByPullRequestsReferences": Field("PullRequestConnection", closing_pulls, (*PAGING, "includeClosedPrs"))},
    "PullRequest": POST
    | {
        "isDraft": plain(lambda issue: issue.pull.draft),
        "isInMergeQueue": plain(lambda issue: bool(issue.pull.queued)),
    },
    "UserContentEdit": {
        "editedAt": plain(lambda revision: stamp(revision.at)),
        "editor": plain(lambda revision: present(revision.editor), "Actor"),
        "diff": plain(lambda revision: revision.body),
    },
    "UserContentEditConnection": keys(totalCount="", nodes="UserContentEdit", pageInfo="PageInfo"),
    "PullRequestConnection": keys(totalCount="", nodes="PullRequest", pageInfo="PageInfo"),
    "PageInfo": keys(hasNextPage="", hasPreviousPage="", endCursor=""),
    "User": ACCOUNT,
    "Bot": ACCOUNT,
    "Actor": LOGIN,
    "Node": {"id": POST["id"]},
    "IssueOrPullRequest": {},
}


def kinds(type: str) -> tuple[str, ...]:
    return ABSTRACT.get(type, (type,))


def type_of(thing: object, declared: str) -> str:
    if isinstance(thing, Issue):
        return "PullRequest" if thing.pull else "Issue"
    return thing.type if declared == "Actor" and isinstance(thing, User) else declared
