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
    return await site.database.read(_tickets_for, site.name, moved, asked, commits) if moved or commits else set()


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
    connection: Connection, repo: str, moved: set[int], asked: set[int], commits: Collection[str]
) -> set[int]:
    rows = tickets.tracked(connection, repo, moved | asked, commits)
    owners = {row.pr: row.number for row in rows if row.pr}
    closed = {row.number for row in rows if row.status == "closed"}
    # CI sends dozens of events for one commit. They decide nothing while a step runs, and a ticket looks when it rests.
    following = {row.number for row in rows if row.live and not (commits and _is_busy_before_the_merge(row))}
    return ({owners.get(number, number) for number in asked} | following) - closed


def _is_busy_before_the_merge(row: Row[Any]) -> bool:
    return row.status in ("queued", "running") and row.phase != "merge"
