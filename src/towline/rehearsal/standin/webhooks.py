"""Tells a repository's hooks what happened."""

from collections.abc import Callable

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.courier import Delivery
from towline.rehearsal.standin.records import Issue, Json, Pull, Repo
from towline.rehearsal.standin.shapes import accounts, issues, pulls


def announce(call: Call, repo: Repo, event: str, details: Callable[[], Json]) -> None:
    """`details` is called only if somebody listens."""
    repo.version += 1
    hooks = [hook for hook in repo.hooks.values() if hook.active and {event, "*"} & {*hook.events}]
    if hooks and not repo.quirks.drop_webhooks:
        sender = call.token.user if call.token else repo.owner
        payload = details() | {"repository": accounts.repository(call, repo), "sender": accounts.user(call, sender)}
        for hook in hooks:
            call.world.courier.send(Delivery(hook, event, payload))


def about_pull(call: Call, pull: Pull, action: str, event: str = "pull_request", **more: object) -> None:
    about = {"action": action, "number": pull.issue.number, **more}
    announce(call, pull.issue.repo, event, lambda: about | {"pull_request": pulls.announced(call, pull)})


def about_issue(call: Call, issue: Issue, action: str, **more: object) -> None:
    if issue.pull:
        about_pull(call, issue.pull, action, "pull_request", **more)
    else:
        announce(call, issue.repo, "issues", lambda: {"action": action, "issue": issues.issue(call, issue), **more})
