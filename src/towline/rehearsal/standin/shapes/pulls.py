"""Pull requests, with their files, commits, reviews and inline comments."""

from urllib.parse import quote

from towline.rehearsal.standin import rules
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.git import ChangedFile, Commit
from towline.rehearsal.standin.records import InlineComment, Json, Pull, Repo, Review
from towline.rehearsal.standin.shapes import accounts, issues
from towline.rehearsal.standin.shapes.accounts import api_url, association, ids, stamp, user, user_or_null, web_url


def pull_url(call: Call, pull: Pull) -> str:
    return f"{api_url(call, pull.issue.repo)}/pulls/{pull.issue.number}"


def links(**urls: str) -> Json:
    return {"_links": {name: {"href": url} for name, url in urls.items()}}


def end(call: Call, repo: Repo, branch: str, sha: str) -> Json:
    owner = {"user": user(call, repo.owner), "repo": accounts.repository(call, repo)}
    return {"label": f"{repo.owner.login}:{branch}", "ref": branch, "sha": sha} | owner


def outline(call: Call, pull: Pull, head: str) -> Json:
    issue, url, repo_url = pull.issue, pull_url(call, pull), api_url(call, pull.issue.repo)
    related = {
        "issue": issues.issue_url(call, issue),
        "comments": f"{issues.issue_url(call, issue)}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{repo_url}/pulls/comments{{/number}}",
        "statuses": f"{repo_url}/statuses/{head}",
    }
    return {
        "id": pull.id,
        "node_id": f"PR_{issue.id}",
        **issues.common(call, issue),
        **issues.pull_links(call, issue),
        **issues.bodies(call, issue.body),
        **{f"{name}_url": link for name, link in related.items()},
        **links(self=url, html=issues.page_url(call, issue), **related),
        "user": user(call, issue.user),
        "author_association": association(issue.repo, issue.user),
        "created_at": stamp(issue.created),
        "updated_at": stamp(issue.updated),
        "head": end(call, pull.source, pull.branch, head),
        "base": end(call, issue.repo, pull.base, pull.base_sha),
        "draft": pull.draft,
        "merge_commit_sha": pull.merge_commit,
        "requested_reviewers": [user(call, reviewer) for reviewer in pull.reviewers],
        "requested_teams": [],
        "auto_merge": None,
    }


def announced(call: Call, pull: Pull) -> Json:
    """For webhooks, which go out before mergeability is known."""
    merge = {"merged": pull.merged_by is not None, "merged_by": user_or_null(call, pull.merged_by)}
    return outline(call, pull, pull.head) | merge | {"mergeable": None, "mergeable_state": "unknown"}


def listed(call: Call, pull: Pull) -> Json:
    if not pull.stale_reads:
        return outline(call, pull, pull.head)
    pull.stale_reads -= 1
    pull.issue.repo.version += 1
    return outline(call, pull, pull.old_head)


def changes(pull: Pull, head: str | None = None) -> list[ChangedFile]:
    return pull.issue.repo.git.changes(pull.base_sha, head or pull.head)


def full(call: Call, pull: Pull) -> Json:
    state = "unknown"
    if pull.unsure_reads:
        pull.unsure_reads -= 1
        pull.issue.repo.version += 1
    elif pull.issue.state == "open" and not pull.stale_reads:
        state = rules.mergeable_state(pull)
    files = changes(pull)
    return listed(call, pull) | {
        "merged": pull.merged_by is not None,
        "merged_by": user_or_null(call, pull.merged_by),
        "mergeable": None if state == "unknown" else state != "dirty",
        "mergeable_state": state,
        "maintainer_can_modify": pull.maintainer_can_modify,
        "comments": len(pull.issue.comments),
        "review_comments": len(pull.comments),
        "commits": len(pull.issue.repo.git.commits(pull.base_sha, pull.head)),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
        "changed_files": len(files),
    }


def file(call: Call, file: ChangedFile) -> Json:
    path, web = quote(file.path), web_url(call, call.repo)
    return {
        "sha": file.blob,
        "filename": file.path,
        "status": file.status,
        "additions": file.additions,
        "deletions": file.deletions,
        "changes": file.additions + file.deletions,
        "blob_url": f"{web}/blob/HEAD/{path}",
        "raw_url": f"{web}/raw/HEAD/{path}",
        "contents_url": f"{api_url(call, call.repo)}/contents/{path}",
        **({"patch": file.patch} if file.patch else {}),
        **({"previous_filename": file.previous} if file.previous else {}),
    }


def commit(call: Call, commit: Commit) -> Json:
    root = api_url(call, call.repo)
    url, person = (
        f"{root}/commits/{commit.sha}",
        {"name": commit.author, "email": commit.email, "date": stamp(commit.time)},
    )
    return {
        "sha": commit.sha,
        "node_id": f"C_{commit.sha}",
        "url": url,
        "html_url": f"{web_url(call, call.repo)}/commit/{commit.sha}",
        "comments_url": f"{url}/comments",
        "commit": {
            "url": url,
            "author": person,
            "committer": person,
            "message": commit.message,
            "comment_count": 0,
            "tree": {"sha": commit.tree, "url": f"{root}/git/trees/{commit.tree}"},
        },
        "author": None,
        "committer": None,
        "parents": [{"sha": parent, "url": f"{root}/commits/{parent}"} for parent in commit.parents],
    }


def review(call: Call, review: Review, pull: Pull | None = None) -> Json:
    pull = pull or call.pull
    page = f"{issues.page_url(call, pull.issue)}#pullrequestreview-{review.id}"
    return {
        **ids("PRR", review.id),
        "user": user_or_null(call, review.user),
        **issues.bodies(call, review.body),
        "state": review.state,
        "commit_id": review.commit,
        "html_url": page,
        "pull_request_url": pull_url(call, pull),
        "author_association": association(pull.issue.repo, review.user),
        **links(html=page, pull_request=pull_url(call, pull)),
        **({"submitted_at": stamp(review.submitted)} if review.submitted else {}),
    }


def inline_comment(call: Call, comment: InlineComment) -> Json:
    pull, repo = comment.pull, comment.pull.issue.repo
    url = f"{api_url(call, repo)}/pulls/comments/{comment.id}"
    page = f"{issues.page_url(call, pull.issue)}#discussion_r{comment.id}"
    blobs = [{file.path: file.blob for file in changes(pull, head)} for head in (comment.commit, pull.head)]
    is_current = blobs[0].get(comment.path) == blobs[1].get(comment.path)
    position = comment.hunk.count("\n")
    return {
        **ids("PRRC", comment.id),
        **issues.post(call, comment, repo, url),
        **links(self=url, html=page, pull_request=pull_url(call, pull)),
        "html_url": page,
        "pull_request_url": pull_url(call, pull),
        "pull_request_review_id": comment.review.id,
        "diff_hunk": comment.hunk,
        "path": comment.path,
        "commit_id": pull.head if is_current else comment.commit,
        "original_commit_id": comment.commit,
        "position": position,
        "original_position": position,
        "line": comment.line if is_current else None,
        "original_line": comment.line,
        "start_line": comment.start_line if is_current else None,
        "original_start_line": comment.start_line,
        "side": comment.side,
        "subject_type": "line" if comment.line else "file",
        **({"in_reply_to_id": comment.reply_to} if comment.reply_to else {}),
    }
