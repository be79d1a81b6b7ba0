"""The filters and orders that GitHub's lists share."""

from collections.abc import Iterable
from operator import attrgetter
from typing import TypeVar

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Issue, Post

P = TypeVar("P", bound=Post)


def in_state(call: Call, issues: Iterable[Issue]) -> list[Issue]:
    state = call.choice("state", "open", "closed", "all")
    return list(issues) if state == "all" else [issue for issue in issues if issue.state == state]


def recent(call: Call, rows: Iterable[P]) -> list[P]:
    since = call.since
    return [row for row in rows if row.updated >= since]


def arranged(call: Call, rows: Iterable[P], usual_direction: str) -> list[P]:
    ordered = sorted(recent(call, rows), key=attrgetter(call.choice("sort", "created", "updated")))
    return ordered[::-1] if call.choice("direction", usual_direction, "asc", "desc") == "desc" else ordered


def comment_feed(call: Call, rows: Iterable[P]) -> list[P]:
    """GitHub ignores `direction` here unless `sort` comes with it."""
    return arranged(call, rows, "asc") if "sort" in call.query else recent(call, rows)
