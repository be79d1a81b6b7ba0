"""Sub-issues and dependencies. Both name the other issue by its id, not its number."""

from towline.rehearsal.standin import webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Issue, Json
from towline.rehearsal.standin.replies import Reply, found, invalid
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import issues


def other(call: Call, id: int) -> Issue:
    issue = found(call.world.issues.get(id))
    if issue.pull or call.issue.pull or issue is call.issue:
        raise invalid("Issue", "", "custom", "Only two different issues can be related")
    call.world.version += 1
    return issue


def announce(call: Call, event: str, action: str, **related: Issue) -> None:
    def details() -> Json:
        return {"action": action} | {name: issues.issue(call, issue) for name, issue in related.items()}

    call.issue.updated = call.now()
    webhooks.announce(call, call.repo, event, details)


@route("GET ~/issues/{number}/sub_issues", scope="issues")
def children(call: Call) -> Reply:
    return call.page(call.issue.children, issues.issue)


@route("GET ~/issues/{number}/parent", scope="issues")
def parent(call: Call) -> Json:
    return issues.issue(call, found(call.issue.parent, "No parent issue found"))


def ancestors(issue: Issue) -> list[Issue]:
    return [issue.parent, *ancestors(issue.parent)] if issue.parent else []


@route("POST ~/issues/{number}/sub_issues", "triage", "issues")
def adopt(call: Call) -> Reply:
    issue, child = call.issue, other(call, call.fields.need("sub_issue_id", int))
    if child.parent and (child.parent is issue or not call.fields.get("replace_parent", bool)):
        raise invalid("Issue", "sub_issue_id", "custom", "Sub issue may only have one parent")
    if child in ancestors(issue) or len(ancestors(issue)) >= 7 or len(issue.children) >= 100:
        raise invalid(
            "Issue", "sub_issue_id", "custom", "Sub issues may not form a cycle, or pass 8 levels or 100 children"
        )
    if child.parent:
        child.parent.children.remove(child)
    child.parent = issue
    issue.children.append(child)
    announce(call, "sub_issues", "sub_issue_added", parent_issue=issue, sub_issue=child)
    return Reply(issues.issue(call, issue), 201)


@route("DELETE ~/issues/{number}/sub_issue", "triage", "issues")
def disown(call: Call) -> Json:
    issue, child = call.issue, other(call, call.fields.need("sub_issue_id", int))
    issue.children.remove(found(child if child.parent is issue else None))
    child.parent = None
    announce(call, "sub_issues", "sub_issue_removed", parent_issue=issue, sub_issue=child)
    return issues.issue(call, issue)


@route("GET ~/issues/{number}/dependencies/blocked_by", scope="issues")
def blockers(call: Call) -> Reply:
    return call.page(call.issue.blocked_by, issues.issue)


@route("GET ~/issues/{number}/dependencies/blocking", scope="issues")
def blocked(call: Call) -> Reply:
    return call.page(call.issue.blocking, issues.issue)


@route("POST ~/issues/{number}/dependencies/blocked_by", "triage", "issues")
def block(call: Call) -> Reply:
    issue, blocker = call.issue, other(call, call.fields.need("issue_id", int))
    if blocker in issue.blocked_by:
        raise invalid("Issue", "issue_id", "already_exists")
    issue.blocked_by.append(blocker)
    blocker.blocking.append(issue)
    announce(call, "issue_dependencies", "blocked_by_added", blocked_issue=issue, blocking_issue=blocker)
    return Reply(issues.issue(call, issue), 201)


@route("DELETE ~/issues/{number}/dependencies/blocked_by/{id}", "triage", "issues")
def unblock(call: Call) -> Json:
    issue, blocker = call.issue, other(call, call.id)
    issue.blocked_by.remove(found(blocker if blocker in issue.blocked_by else None))
    blocker.blocking.remove(issue)
    announce(call, "issue_dependencies", "blocked_by_removed", blocked_issue=issue, blocking_issue=blocker)
    return issues.issue(call, issue)
