"""Issues, with their labels, comments, events and reactions."""

from urllib.parse import quote

from towline.rehearsal.standin import attachments
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Comment, Event, Issue, Json, Label, Post, Reaction, Repo
from towline.rehearsal.standin.shapes.accounts import api_url, association, ids, stamp, user, user_or_null, web_url

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def issue_url(call: Call, issue: Issue) -> str:
    return f"{api_url(call, issue.repo)}/issues/{issue.number}"


def page_url(call: Call, issue: Issue) -> str:
    return f"{web_url(call, issue.repo)}/{'pull' if issue.pull else 'issues'}/{issue.number}"


def bodies(call: Call, body: str | None) -> Json:
    accept = call.headers.get("accept", "")
    if ".full" not in accept and ".html" not in accept:
        return {"body": body}
    html = {"body_html": attachments.render(call, body or "")}
    return html | ({"body": body, "body_text": body or ""} if ".full" in accept else {})


def post(call: Call, post: Post, repo: Repo, url: str) -> Json:
    counts = dict.fromkeys(REACTIONS, 0)
    for reaction in post.reactions:
        counts[reaction.content] += 1
    return {
        "url": url,
        "user": user_or_null(call, post.user),
        **bodies(call, post.body),
        "created_at": stamp(post.created),
        "updated_at": stamp(post.updated),
        "author_association": association(repo, post.user),
        "reactions": {"url": f"{url}/reactions", "total_count": len(post.reactions), **counts},
    }


def label(call: Call, label: Label, repo: Repo | None = None) -> Json:
    return {
        **ids("LA", label.id),
        "url": f"{api_url(call, repo or call.repo)}/labels/{quote(label.name, errors='replace')}",
        "name": label.name,
        "color": label.color,
        "description": label.description or "",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def common(call: Call, issue: Issue) -> Json:
    """What an issue and a pull request show alike."""
    return {
        "number": issue.number,
        "title": issue.title,
        "state": issue.state,
        "locked": issue.locked,
        "labels": [label(call, each, issue.repo) for each in issue.labels],
        "assignee": None,
        "assignees": [],
        "milestone": None,
        "closed_at": stamp(issue.closed),
        "html_url": page_url(call, issue),
        "comments_url": f"{issue_url(call, issue)}/comments",
    }


def issue(call: Call, issue: Issue) -> Json:
    url = issue_url(call, issue)
    return {
        **(ids("PR" if issue.pull else "I", issue.id)),
        **post(call, issue, issue.repo, url),
        **common(call, issue),
        "repository_url": api_url(call, issue.repo),
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "state_reason": issue.state_reason,
        "closed_by": user_or_null(call, issue.closed_by),
        "comments": len(issue.comments),
        **(
            {"draft": issue.pull.draft, "pull_request": pull_links(call, issue)}
            if issue.pull
            else relations(call, issue)
        ),
    }


def pull_links(call: Call, issue: Issue) -> Json:
    page = page_url(call, issue)
    return {
        "url": f"{api_url(call, issue.repo)}/pulls/{issue.number}",
        "html_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "merged_at": stamp(issue.closed if issue.pull and issue.pull.merged_by else None),
    }


def relations(call: Call, issue: Issue) -> Json:
    def still_open(others: list[Issue]) -> int:
        return len([other for other in others if other.state == "open"]) if others else 0

    total = len(issue.children)
    done = total - still_open(issue.children)
    return {
        "sub_issues_summary": {"total": total, "completed": done, "percent_completed": 100 * done // (total or 1)},
        "issue_dependencies_summary": {
            "blocked_by": still_open(issue.blocked_by),
            "blocking": still_open(issue.blocking),
            "total_blocked_by": len(issue.blocked_by),
            "total_blocking": len(issue.blocking),
        },
        **({"parent_issue_url": issue_url(call, issue.parent)} if issue.parent else {}),
    }


def comment(call: Call, comment: Comment) -> Json:
    repo = comment.issue.repo
    return {
        **ids("IC", comment.id),
        **post(call, comment, repo, f"{api_url(call, repo)}/issues/comments/{comment.id}"),
        "html_url": f"{page_url(call, comment.issue)}#issuecomment-{comment.id}",
        "issue_url": issue_url(call, comment.issue),
    }


def event(call: Call, event: Event) -> Json:
    return {
        **ids("E", event.id),
        "url": f"{api_url(call, event.issue.repo)}/issues/events/{event.id}",
        "actor": user_or_null(call, event.actor),
        "event": event.name,
        "commit_id": None,
        "commit_url": None,
        "created_at": stamp(event.created),
        "performed_via_github_app": None,
        **event.details,
    }


def reaction(call: Call, reaction: Reaction) -> Json:
    about = {"user": user(call, reaction.user), "content": reaction.content, "created_at": stamp(reaction.created)}
    return ids("REA", reaction.id) | about
