"""The stand-in's own routes for what GitHub's REST API cannot do: accounts, history, transfers, the merge queue."""

from collections.abc import Iterator

from towline.errors import BadSetup
from towline.rehearsal.standin import lifecycle, merging, pushes, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Issue, Json, User
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts, issues


@route("PUT /_stand-in/users/{login}")
def put_user(call: Call) -> Json:
    try:
        return accounts.user(call, call.world.add_user(call.params["login"], call.fields.need("permission", str)))
    except BadSetup as error:
        raise Refused(422, str(error)) from None


@route("DELETE /_stand-in/users/{login}")
def delete_user(call: Call) -> None:
    user = call.world.users.pop(call.named(call.params["login"]).login.lower())
    user.deleted, user.nulled, user.role = True, call.choice("as", "ghost", "null") == "null", "none"
    for repo in call.world.repos.values():
        repo.roles.pop(user, None)


def batch(call: Call) -> Iterator[tuple[User, str, str, float]]:
    """The author, title, body and time of each post to seed."""
    fields = call.fields
    user, at = call.named(fields.need("user", str)), call.now() - (fields.get("age_seconds", float) or 0)
    title, body = fields.get("title", str) or "Issue {n}", fields.get("body", str) or "Text {n}"
    if (count := fields.need("count", int)) > 100_000:
        raise Refused(422, "Seed at most 100000 in one request.")
    for n in range(1, count + 1):
        yield user, title.replace("{n}", str(n)), body.replace("{n}", str(n)), at


@route("POST /_stand-in~/issues")
def seed_issues(call: Call) -> Reply:
    return Reply([lifecycle.new_issue(call.world, call.repo, *post).number for post in batch(call)], 201)


@route("POST /_stand-in~/issues/{number}/comments")
def seed_comments(call: Call) -> Reply:
    issue = call.issue
    return Reply(
        [lifecycle.new_comment(call.world, issue, user, body, at).id for user, _, body, at in batch(call)], 201
    )


def withdraw(call: Call, action: str) -> Issue:
    issue, repo = call.issue, call.repo
    if issue.pull:
        raise Refused(422, "A pull request can be neither deleted nor transferred.")
    webhooks.about_issue(call, issue, action)
    del repo.issues[issue.number]
    repo.departed[issue.number] = issue if action == "transferred" else None
    repo.events = [event for event in repo.events if event.issue is not issue]
    for comment in issue.comments:
        del repo.comments[comment.id]
    return issue


@route("DELETE /_stand-in~/issues/{number}")
def delete_issue(call: Call) -> None:
    issue = call.world.issues.pop(withdraw(call, "deleted").id)
    for child in issue.children:
        child.parent = None
    siblings = [issue.parent.children] if issue.parent else []
    for related in (
        siblings + [other.blocking for other in issue.blocked_by] + [other.blocked_by for other in issue.blocking]
    ):
        related.remove(issue)


@route("POST /_stand-in~/issues/{number}/transfer")
def transfer_issue(call: Call) -> Json:
    target = found(call.world.repo_names.get(call.fields.need("to", str).lower()))
    issue = withdraw(call, "transferred")
    target.last_number += 1
    issue.repo, issue.number, issue.updated, issue.labels = target, target.last_number, call.now(), []
    target.issues[issue.number] = issue
    target.comments |= {comment.id: comment for comment in issue.comments}
    return issues.issue(call, issue)


@route("GET /_stand-in~/merge-queue")
def queue(call: Call) -> Reply:
    return Reply([pull.issue.number for pull in call.repo.pulls if pull.queued])


@route("POST /_stand-in~/merge-queue/{number}")
def advance_queue(call: Call) -> None:
    pull, outcome = call.pull, call.fields.need("outcome", str, ("merge", "eject"))
    requester = merging.on_behalf(call, found(pull.queued, "That pull request is not in the merge queue."))
    if outcome == "eject":
        pushes.dequeue(requester, pull)
    else:
        method = next((rule["merge_method"].lower() for rule in merging.queue_rules(pull)), None)
        merging.land(requester, pull, {"merge_method": method})
