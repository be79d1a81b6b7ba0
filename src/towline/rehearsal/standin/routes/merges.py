"""Merging a pull request, and merging its base into it."""

import uuid

from towline.rehearsal.standin import merging, pushes, rules
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Json, MergeRequest, Pull
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts, issues


@route("PUT ~/pulls/{number}/merge", "write", "contents")
def merge(call: Call) -> Json:
    options = merging.options_from(call.fields)
    merging.insist_on_readiness(call.pull, call.fields.get("sha", str))
    return {
        "sha": merging.land(call, call.pull, options),
        "merged": True,
        "message": "Pull Request successfully merged",
    }


@route("GET ~/pulls/{number}/merge", scope="pull_requests")
def is_merged(call: Call) -> None:
    found(call.pull.merged_by)


def progress(pull: Pull, request: MergeRequest) -> Json:
    details: Json = {"message": request.message}
    if request.status == "merged":
        details["sha"] = pull.merge_commit
    elif request.status == "pending":
        details |= {"uuid": request.uuid, "expected_head_sha": request.sha}
        details |= {name: request.options[name] or "default" for name in ("merge_method", "merge_action")}
    return {"status": request.status, "details": details}


@route("PUT ~/pulls/{number}/merge-async", "write", "contents")
def merge_async(call: Call) -> Reply:
    pull, action = call.pull, call.fields.get("merge_action", str, ("default", "direct_merge", "merge_queue"))
    options = merging.options_from(call.fields) | {"merge_action": action or "default"}
    if pull.merged_by:
        return Reply(
            {"status": "merged", "details": {"message": "Pull request is already merged.", "sha": pull.merge_commit}}
        )
    if pull.queued:
        return Reply(progress(pull, pull.queued))
    if pull.draft or pull.issue.state != "open":
        return Reply({"status": "failed", "details": {"message": "Pull request is closed or a draft."}}, 400)
    if pull.merge_requests and pull.merge_requests[-1].status == "pending":
        return Reply(progress(pull, pull.merge_requests[-1]), 409)
    request = MergeRequest(str(uuid.uuid4()), call.user, call.fields.get("sha", str) or pull.head, options)
    pull.merge_requests.append(request)
    accepted = Reply(progress(pull, request), 202)
    if not call.repo.quirks.hold_async_merges:
        merging.carry_out(call, pull, request)
    return accepted


@route("GET ~/pulls/{number}/merge-async/{uuid}", scope="contents")
def merge_result(call: Call) -> Json:
    return progress(
        call.pull, found(next((row for row in call.pull.merge_requests if row.uuid == call.params["uuid"]), None))
    )


@route("PUT ~/pulls/{number}/update-branch", "write", "pull_requests")
def update_branch(call: Call) -> Reply:
    pull, git = call.pull, call.pull.source.git
    tip = rules.base_tip(pull)
    if (call.fields.get("expected_head_sha", str) or pull.head) != pull.head:
        raise Refused(422, "expected head sha didn't match current head ref.")
    if pull.issue.state != "open" or call.repo.git.contains(pull.head, tip):
        raise Refused(422, "There are no new commits on the base branch.")
    git.run("fetch", str(call.repo.git.path), tip)
    if not (tree := git.merged_tree(pull.head, tip)):
        raise Refused(422, "merge conflict between base and head")
    message = f"Merge branch '{pull.base}' into {pull.branch}\n"
    git.move(pull.branch, git.write_commit(tree, [pull.head, tip], message, call.login, accounts.email(call.user)))
    pushes.absorb(call, pull.source)
    return Reply({"message": "Updating pull request branch.", "url": issues.page_url(call, pull.issue)}, 202)
