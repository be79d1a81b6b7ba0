"""Issues and their events."""

from towline.rehearsal.standin import lifecycle, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.feeds import arranged, in_state
from towline.rehearsal.standin.records import Json
from towline.rehearsal.standin.replies import Refused, Reply
from towline.rehearsal.standin.routes.labels import labels_from
from towline.rehearsal.standin.routes.proposals import set_state
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import issues

SCOPE = "issues pull_requests"


@route("GET ~/issues", scope=SCOPE)
def feed(call: Call) -> Reply:
    rows = in_state(call, call.repo.issues.values())
    if creator := call.query.get("creator"):
        rows = [issue for issue in rows if issue.user.login.lower() == creator.lower()]
    for name in filter(None, call.query.get("labels", "").split(",")):
        rows = [issue for issue in rows if call.repo.labels.get(name.strip().lower()) in issue.labels]
    return call.page(arranged(call, rows, "desc"), issues.issue)


@route("POST ~/issues", scope="issues")
def create(call: Call) -> Reply:
    if not call.repo.settings["has_issues"]:
        raise Refused(410, "Issues has been disabled in this repository.")
    title, body = lifecycle.title_from(call.fields), call.fields.text("Issue")
    labels = labels_from(call) if call.may("triage") else []
    issue = lifecycle.new_issue(call.world, call.repo, call.user, title, body, call.now())
    webhooks.about_issue(call, issue, "opened")
    lifecycle.relabel(call, issue, labels)
    return Reply(issues.issue(call, issue), 201)


@route("GET ~/issues/{number}", scope=SCOPE)
def read(call: Call) -> Json:
    return issues.issue(call, call.issue)


@route("PATCH ~/issues/{number}", scope=SCOPE)
def edit(call: Call) -> Json:
    issue, fields = call.issue, call.fields
    call.require("write" if "title" in fields or "body" in fields else "triage", unless=issue.user)
    state = fields.get("state", str, ("open", "closed"))
    reason = fields.get("state_reason", str, ("completed", "not_planned", "duplicate", "reopened"))
    lifecycle.rewrite(call, issue)
    if "labels" in fields and call.may("triage"):
        lifecycle.relabel(call, issue, labels_from(call))
    if issue.pull:
        set_state(call, issue.pull, state)
    elif state == "closed":
        lifecycle.close(call, issue, reason)
    elif state == "open":
        lifecycle.reopen(call, issue)
    return issues.issue(call, issue)


@route("PUT ~/issues/{number}/lock", "write", SCOPE)
@route("DELETE ~/issues/{number}/lock", "write", SCOPE)
def lock(call: Call) -> None:
    call.issue.locked = call.method == "PUT"
    action = "locked" if call.issue.locked else "unlocked"
    lifecycle.record(call, call.issue, action, lock_reason=call.fields.get("lock_reason", str))
    webhooks.about_issue(call, call.issue, action)


@route("GET ~/issues/{number}/events", scope=SCOPE)
def events(call: Call) -> Reply:
    return call.page(call.issue.events, issues.event)


@route("GET ~/issues/events", scope=SCOPE)
def event_feed(call: Call) -> Reply:
    return call.page(
        call.repo.events[::-1], lambda call, row: issues.event(call, row) | {"issue": issues.issue(call, row.issue)}
    )
