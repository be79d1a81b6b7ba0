"""From what a feed or a webhook reports to the tickets that are worth a look."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Connection, Row

from towline.core import labels, triaging
from towline.core.approval import says_merge
from towline.core.commands import may_address_us
from towline.core.facts import Comment, Issue, Person
from towline.core.policy import Policy
from towline.effects.site import Site
from towline.forge.protocol import Activity
from towline.store import tickets
from towline.text import markers


async def worth_a_look(
    site: Site,
    activity: Activity,
    numbers: Collection[int] = (),
    commits: Collection[str] = (),
    horizon: float | None = None,
    check: str | None = None,
) -> set[int]:
    """Tickets that are under way, and subjects on which somebody who may ask for something seems to have."""
    policy = site.policy
    horizon = policy.horizon if horizon is None else horizon
    comments = [comment for comment in activity.comments if not policy.own_key(comment.author, comment.body)]
    requests = list(_requests(activity.issues, comments, policy, horizon))
    people = await site.with_permissions(person for _, person in requests)
    asked = {number for number, person in requests if policy.trusts(people[person])}
    asked |= {issue.number for issue in activity.issues if _may_start_by_itself(issue, policy)}
    moved = {*numbers, *(issue.number for issue in activity.issues), *(comment.number for comment in comments)}
    return await site.database.read(_tickets_for, site, moved, asked, commits, check) if moved or commits else set()


def _requests(
    issues: Collection[Issue], comments: list[Comment], policy: Policy, horizon: float
) -> Iterator[tuple[int, Person]]:
    settings = policy.settings
    posted: list[Issue | Comment] = [*issues, *comments]
    for post in posted:
        is_new = post.created_at >= horizon and markers.key_of(post.body) is None
        if is_new and (may_address_us(post.body, settings.mentions) or says_merge(post.body, settings)):
            yield post.number, post.author


def _may_start_by_itself(issue: Issue, policy: Policy) -> bool:
    has_kind = bool(labels.kinds_in({label.name for label in issue.labels}) & labels.ACTIONABLE)
    is_recent = issue.updated_at >= policy.horizon and issue.open and not issue.is_pull
    return triaging.is_fresh(issue, policy) or (policy.settings.triage.start and has_kind and is_recent)


def _tickets_for(
    connection: Connection, site: Site, moved: set[int], asked: set[int], commits: Collection[str], check: str | None
) -> set[int]:
    rows = tickets.tracked(connection, site.name, moved | asked, commits)
    owners = {row.pr: row.number for row in rows if row.pr}
    closed = {row.number for row in rows if row.status == "closed"}
    following = {row.number for row in rows if row.live and not (check and _can_wait(connection, site, row, check))}
    return ({owners.get(number, number) for number in asked} | following) - closed


def _can_wait(connection: Connection, site: Site, row: Row[Any], check: str) -> bool:
    """CI sends dozens of events. While a step runs only a new check's name matters, as a ticket looks when it rests."""
    if row.status not in ("queued", "running") or row.phase == "merge":
        return False
    ticket = tickets.get(connection, site.key(row.number))
    return ticket is not None and check in {*ticket.ci.names, *site.settings.merge.required_checks}
