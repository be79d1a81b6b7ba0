"""Conversation comments, and reactions to anything."""

from towline.rehearsal.standin import lifecycle, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.feeds import comment_feed, recent
from towline.rehearsal.standin.records import Comment, Json, Post, Reaction
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import issues

SCOPE = "issues pull_requests"


def announce(call: Call, comment: Comment, action: str, **more: object) -> None:
    def details() -> Json:
        return {
            "action": action,
            "issue": issues.issue(call, comment.issue),
            "comment": issues.comment(call, comment),
            **more,
        }

    webhooks.announce(call, call.repo, "issue_comment", details)


@route("GET ~/issues/comments", scope=SCOPE)
def feed(call: Call) -> Reply:
    return call.page(comment_feed(call, call.repo.comments.values()), issues.comment)


@route("GET ~/issues/{number}/comments", scope=SCOPE)
def thread(call: Call) -> Reply:
    return call.page(recent(call, call.issue.comments), issues.comment)


@route("POST ~/issues/{number}/comments", scope=SCOPE)
def create(call: Call) -> Reply:
    if call.issue.locked and not call.may("write"):
        raise Refused(403, "Unable to create comment because issue is locked.")
    body = call.fields.text("IssueComment", required=True)
    comment = lifecycle.new_comment(call.world, call.issue, call.user, body, call.now())
    announce(call, comment, "created")
    return Reply(issues.comment(call, comment), 201)


@route("GET ~/issues/comments/{id}", scope=SCOPE)
def read(call: Call) -> Json:
    return issues.comment(call, found(call.repo.comments.get(call.id)))


@route("PATCH ~/issues/comments/{id}", scope=SCOPE)
def edit(call: Call) -> Json:
    comment = found(call.repo.comments.get(call.id))
    call.require("write", unless=comment.user)
    old, comment.body, comment.updated = comment.body, call.fields.text("IssueComment", required=True), call.now()
    announce(call, comment, "edited", changes={"body": {"from": old}})
    return issues.comment(call, comment)


@route("DELETE ~/issues/comments/{id}", scope=SCOPE)
def delete(call: Call) -> None:
    comment = found(call.repo.comments.get(call.id))
    call.require("write", unless=comment.user)
    del call.repo.comments[comment.id]
    comment.issue.comments.remove(comment)
    announce(call, comment, "deleted")


def subject(call: Call) -> Post:
    if "number" in call.params:
        return call.issue
    return found((call.repo.inline_comments if call.tail.startswith("/pulls") else call.repo.comments).get(call.id))


@route("GET ~/issues/{number}/reactions", scope=SCOPE)
@route("GET ~/issues/comments/{id}/reactions", scope=SCOPE)
@route("GET ~/pulls/comments/{id}/reactions", scope=SCOPE)
def reactions(call: Call) -> Reply:
    wanted = call.choice("content", "", *issues.REACTIONS)
    return call.page([row for row in subject(call).reactions if wanted in ("", row.content)], issues.reaction)


@route("POST ~/issues/{number}/reactions", scope=SCOPE)
@route("POST ~/issues/comments/{id}/reactions", scope=SCOPE)
@route("POST ~/pulls/comments/{id}/reactions", scope=SCOPE)
def react(call: Call) -> Reply:
    given, content = subject(call).reactions, call.fields.need("content", str, issues.REACTIONS)
    if earlier := next((row for row in given if row.user is call.user and row.content == content), None):
        return Reply(issues.reaction(call, earlier))
    given.append(Reaction(call.world.next_id(), call.user, content, call.now()))
    return Reply(issues.reaction(call, given[-1]), 201)


@route("DELETE ~/issues/{number}/reactions/{reaction}", scope=SCOPE)
@route("DELETE ~/issues/comments/{id}/reactions/{reaction}", scope=SCOPE)
@route("DELETE ~/pulls/comments/{id}/reactions/{reaction}", scope=SCOPE)
def unreact(call: Call) -> None:
    given = subject(call).reactions
    reaction = found(next((row for row in given if str(row.id) == call.params["reaction"]), None))
    call.require("admin", unless=reaction.user)
    given.remove(reaction)
