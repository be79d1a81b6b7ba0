"""Merges a pull request in git: at once, on an asynchronous request, or from the merge queue."""

import dataclasses

from towline.rehearsal.standin import lifecycle, pushes, rules, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import Json, MergeRequest, Pull
from towline.rehearsal.standin.replies import Refused
from towline.rehearsal.standin.shapes import accounts
from towline.rehearsal.standin.world import Token

METHOD_NAMES = {"merge": "Merge commits", "squash": "Squash merges", "rebase": "Rebase merges"}


def options_from(fields: Fields) -> Json:
    texts = {name: fields.get(name, str) for name in ("commit_title", "commit_message")}
    return texts | {"merge_method": fields.get("merge_method", str, rules.METHODS)}


def queue_rules(pull: Pull) -> list[Json]:
    return rules.parameters(pull.issue.repo, pull.base, "merge_queue")


def insist_on_readiness(pull: Pull, sha: str | None, *, queueing: bool = False) -> None:
    if pull.issue.state != "open":
        raise Refused(405, "Pull Request is not mergeable")
    if sha and sha != pull.head:
        raise Refused(409, "Head branch was modified. Review and try the merge again.")
    if pull.draft:
        raise Refused(405, "Pull Request is still a draft")
    if rules.has_conflicts(pull):
        raise Refused(405, "Pull Request is not mergeable")
    reasons = list(rules.unmet(pull))
    if not queueing:
        reasons += ["The head branch is not up to date with the base branch."] if rules.is_behind(pull) else []
        reasons += ["Changes must be made through the merge queue"] if queue_rules(pull) else []
    if reasons:
        raise Refused(405, "\n\n".join(["Repository rule violations found", *reasons]))


def message_for(pull: Pull, method: str, options: Json) -> str:
    issue = pull.issue
    if method == "merge":
        title, text = f"Merge pull request #{issue.number} from {pull.source.owner.login}/{pull.branch}", issue.title
    else:
        commits = issue.repo.git.commits(rules.base_tip(pull), pull.head)
        title, text = f"{issue.title} (#{issue.number})", "\n\n".join(f"* {commit.message}" for commit in commits)
    text = text if options.get("commit_message") is None else options["commit_message"]
    return f"{options.get('commit_title') or title}\n\n{text}".strip() + "\n"


def land(call: Call, pull: Pull, options: Json) -> str:
    repo, method, tip = pull.issue.repo, options["merge_method"] or "merge", rules.base_tip(pull)
    if not rules.allows_method(repo, pull.base, method):
        raise Refused(405, f"{METHOD_NAMES[method]} are not allowed on this repository.")
    commit = None
    if method == "rebase":
        commit = repo.git.rebase(tip, pull.head)
    elif tree := repo.git.merged_tree(tip, pull.head):
        parents, author = ([tip, pull.head], call.user) if method == "merge" else ([tip], pull.issue.user)
        commit = repo.git.write_commit(
            tree, parents, message_for(pull, method, options), author.login, accounts.email(author)
        )
    if not commit:
        raise Refused(405, "This branch can't be rebased" if method == "rebase" else "Pull Request is not mergeable")
    if not repo.git.move(pull.base, commit):
        raise Refused(405, "Base branch was modified. Review and try the merge again.")
    pushes.mark_merged(call, pull, commit)
    if repo.settings["delete_branch_on_merge"] and pull.source is repo and pull.branch != repo.default_branch:
        repo.git.move(pull.branch, None)
    pushes.absorb(call, repo)
    return commit


def on_behalf(call: Call, request: MergeRequest) -> Call:
    return dataclasses.replace(call, token=Token(request.user))


def carry_out(call: Call, pull: Pull, request: MergeRequest) -> None:
    call, action = on_behalf(call, request), request.options["merge_action"]
    queueing = action == "merge_queue" or (action == "default" and bool(queue_rules(pull)))
    try:
        if queueing and not queue_rules(pull):
            raise Refused(405, "The base branch has no merge queue.")
        insist_on_readiness(pull, request.sha, queueing=queueing)
        if queueing:
            pull.queued, request.status, request.message = request, "enqueued", "Pull request is in the merge queue."
            lifecycle.record(call, pull.issue, "added_to_merge_queue")
            webhooks.about_pull(call, pull, "enqueued")
        else:
            land(call, pull, request.options)
            request.status, request.message = "merged", "Pull Request successfully merged"
    except Refused as refusal:
        request.status, request.message = "failed", refusal.message
