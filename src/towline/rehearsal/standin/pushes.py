"""What follows when a branch moves, whether by a push or through the API."""

import functools

from towline.rehearsal.standin import lifecycle, rules, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.git import Bare
from towline.rehearsal.standin.records import Json, Pull, Repo, Review
from towline.rehearsal.standin.shapes import pulls

NOTHING = "0" * 40


def absorb(call: Call, repo: Repo) -> None:
    was_empty, moves = not repo.git.branches, repo.git.reload()
    if was_empty and moves and repo.default_branch not in moves:
        repo.settings["default_branch"] = next(iter(moves))
        repo.git.point_head(repo.default_branch)
    for branch, (old, new) in moves.items():
        repo.pushed = call.now()
        webhooks.announce(call, repo, "push", functools.partial(push_payload, call, branch, old, new))
        if not (old and new):
            about = {"ref": branch, "ref_type": "branch"}
            webhooks.announce(call, repo, "create" if new else "delete", about.copy)
        for pull in [*repo.open_pulls(), *(repo.parent.open_pulls() if repo.parent else ())]:
            is_head = pull.source is repo and pull.branch == branch
            if not (is_head or (pull.issue.repo is repo and pull.base == branch)):
                continue
            if not new:
                lifecycle.close(call, pull.issue)
            elif is_head:
                follow_head(call, pull, new)
            elif repo.git.contains(new, pull.head) and not (old and repo.git.contains(old, pull.head)):
                mark_merged(call, pull, new)
            else:
                pull.unsure_reads = repo.quirks.mergeable_lag
        if new and branch == repo.default_branch and repo.issues:
            for commit in repo.git.commits(old, new):
                lifecycle.obey_keywords(call, repo, commit.message, commit.sha)


def absorb_wiki(wiki: Bare) -> None:
    if not wiki.branches and (moves := wiki.reload()):
        wiki.point_head(next(iter(moves)))


def push_payload(call: Call, branch: str, old: str | None, new: str | None) -> Json:
    moved = {"ref": f"refs/heads/{branch}", "before": old or NOTHING, "after": new or NOTHING}
    return moved | {"created": not old, "deleted": not new, "pusher": {"name": call.login}}


def keep_head(pull: Pull) -> None:
    repo = pull.issue.repo
    repo.git.copy(pull.source.git, pull.head, f"refs/pull/{pull.issue.number}/head")
    pull.base_sha, pull.unsure_reads = repo.git.branches.get(pull.base, pull.base_sha), repo.quirks.mergeable_lag


def follow_head(call: Call, pull: Pull, head: str) -> None:
    repo = pull.issue.repo
    pull.old_head, pull.head, pull.stale_reads = pull.head, head, repo.quirks.head_lag
    pull.issue.updated = call.now()
    keep_head(pull)
    dequeue(call, pull)
    if any(rule.get("dismiss_stale_reviews_on_push") for rule in rules.parameters(repo, pull.base, "pull_request")):
        for review in pull.reviews:
            if review.state == "APPROVED":
                dismiss(call, pull, review, None)
    webhooks.about_pull(call, pull, "synchronize", before=pull.old_head, after=head)


def dequeue(call: Call, pull: Pull) -> None:
    if pull.queued:
        pull.queued = None
        lifecycle.record(call, pull.issue, "removed_from_merge_queue")
        webhooks.about_pull(call, pull, "dequeued")


def dismiss(call: Call, pull: Pull, review: Review, message: str | None) -> None:
    details = {"state": review.state.lower(), "review_id": review.id, "dismissal_message": message}
    review.state = "DISMISSED"
    lifecycle.record(call, pull.issue, "review_dismissed", dismissed_review=details)
    announce_review(call, pull, review, "dismissed")


def announce_review(call: Call, pull: Pull, review: Review, action: str) -> None:
    shape = pulls.review(call, review, pull) | {"state": review.state.lower()}
    webhooks.about_pull(call, pull, action, "pull_request_review", review=shape)


def mark_merged(call: Call, pull: Pull, commit: str) -> None:
    issue = pull.issue
    pull.merged_by, pull.merge_commit = call.user, commit
    lifecycle.record(call, issue, "merged", commit_id=commit)
    lifecycle.close(call, issue)
    if pull.base == issue.repo.default_branch:
        lifecycle.obey_keywords(call, issue.repo, issue.body)
