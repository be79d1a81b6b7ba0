"""The calls that are the same on GitHub and on Gitea. Each adapter adds the rest."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal, TypeVar

from httpx2 import Response

from towline.core.facts import GHOST, BranchRules, Check, Comment, Issue, Person, Pull, Review
from towline.errors import Outage
from towline.forge.cache import Recent
from towline.forge.client import Client, parsed, segment
from towline.forge.protocol import Gone, LabelStyle, Quota, Repository
from towline.forge.readers import Reader
from towline.forge.rows import COMMENT, ISSUE, ISSUES, LABELS, PERMISSION, USER, RepositoryRow

T = TypeVar("T")

WRITERS_SECONDS = 2
STRANGERS_SECONDS = 3600
RULES_SECONDS = 30
REFUSAL_SECONDS = 24 * 3600
"""A refused read has no ETag, so asking again at every look would drain the quota."""
MOST_PREPAID = 4
CheckState = Literal["pending", "passed", "skipped", "failed"]
WORST_FIRST = ("failed", "pending", "passed", "skipped")


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(max(seconds, 0), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def worst_of_each_name(checks: Iterable[Check]) -> list[Check]:
    """Checks from different sources can share a name, and then all of them have to pass."""
    worst: dict[str, Check] = {}
    for check in sorted(checks, key=lambda check: (check.name, WORST_FIRST.index(check.state), check.id)):
        worst.setdefault(check.name, check)
    return list(worst.values())


def in_order(reviews: Iterable[Review]) -> list[Review]:
    """Forges list a review where it was begun, which can be long before it was submitted."""
    return sorted(reviews, key=lambda review: (review.state == "pending", review.submitted_at, review.id))


def exists_already(branch: str) -> Outage:
    return Outage(f"a pull request from {branch} exists already; Towline looks for it again")


def says_it_closes(text: str, repo: str, number: int) -> bool:
    name = re.escape(repo)
    reference = rf"(?:(?:{name})?#|https?://\S{{1,200}}/{name}/issues/){number}\b"
    return bool(re.search(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+{reference}", text, re.IGNORECASE))


class RestForge(ABC):
    def __init__(self, client: Client, web_url: str) -> None:
        clock = client.connection.clock
        self._client = client
        self._web_url = web_url
        self._writers = Recent[bool](WRITERS_SECONDS, clock)
        self._strangers = Recent[bool](STRANGERS_SECONDS, clock)
        self._no_such_user = Recent[bool](REFUSAL_SECONDS, clock)
        self._rules = Recent[BranchRules](RULES_SECONDS, clock)
        self._lacks = Recent[str](REFUSAL_SECONDS, clock)
        """What the forge will not show this token, each with its line for the operator, if it needs one."""
        self._prepaid = 0

    @abstractmethod
    async def _list(self, path: str, reader: Reader[list[T]], **query: str | int) -> list[T]:
        """Every page."""

    @abstractmethod
    async def _open_pulls(self) -> list[Pull]: ...

    @abstractmethod
    async def _read_rules(self, branch: str) -> BranchRules: ...

    async def _describe(self, row: RepositoryRow, now: float, email_host: str) -> Repository:
        me = await self._me()
        return Repository(
            id=row.id,
            name=row.full_name.lower(),
            default_branch=row.default_branch,
            clone_url=row.clone_url,
            url=row.html_url,
            can_push=bool(row.permissions and row.permissions.push) and not row.archived,
            me=me,
            my_email=f"{me.id}+{me.login}@{email_host}",
            app_name=None,
            now=now,
            limits=tuple(filter(None, self._lacks.values())),
        )

    async def _me(self) -> Person:
        connection = self._client.connection
        connection.me = connection.me or await self._who_am_i()
        return connection.me

    async def _who_am_i(self) -> Person:
        return parsed(await self._client.call("GET", f"{self._client.connection.api_url}/user"), USER)

    async def _recall(self, answers: Recent[T], key: object, ask: Callable[[], Awaitable[T]]) -> T:
        self._client.connection.limit.check()
        return await answers.recall(key, ask)

    async def git_token(self) -> str:
        return await self._client.token()

    def quota(self) -> Quota:
        limit = self._client.connection.limit
        return Quota(limit.remaining, limit.reset_at, self._client.requests, self._client.charged)

    async def can_write(self, person: Person) -> bool:
        key = (person.id, person.login)
        if person.bot or person.id == GHOST.id or self._no_such_user.get(key):
            return False
        answer = await self._recall(self._writers, key, lambda: self._ask_permission(person))
        self._strangers.put(key, not answer)
        return answer

    def was_stranger(self, person: Person) -> bool:
        return bool(self._strangers.get((person.id, person.login)))

    async def _ask_permission(self, person: Person) -> bool:
        try:
            row = await self._client.get(f"/collaborators/{segment(person.login)}/permission", PERMISSION)
        except Gone:
            # Only a login that no longer exists is remembered. Anyone else may be given access at any moment.
            url = f"{self._client.connection.api_url}/users/{segment(person.login)}"
            if not (await self._client.call("GET", url, expect=(301, 307, 404))).is_success:
                self._no_such_user.put((person.id, person.login), True)
            return False
        return row.lets_write(person)

    async def rules(self, branch: str) -> BranchRules:
        return await self._recall(self._rules, branch, lambda: self._read_rules(branch))

    async def ready_to_write(self) -> None:
        await self._client.wait_to_write()
        self._prepaid = min(self._prepaid + 1, MOST_PREPAID)
        self._writers.clear()
        self._rules.clear()

    async def _send_merge(self, method: str, path: str, body: object, declines: tuple[int, ...]) -> Response:
        if self._prepaid:
            self._prepaid -= 1
        else:
            await self._client.wait_to_write()
        reply = await self._client.call(method, self._client.url(path), body, expect=declines)
        if not reply.is_success:
            self._rules.clear()
        return reply

    async def issue(self, number: int) -> Issue:
        return await self._client.get(f"/issues/{number}", ISSUE)

    async def _issues(self, state: str, since: float | None) -> list[Issue]:
        # GitHub's description says "after" of `since`, and it counts in whole seconds.
        query = {} if since is None else {"since": timestamp(since - 1)}
        rows = await self._list("/issues", ISSUES, state=state, **query)
        return list({row.number: row for row in rows if not row.is_pull}.values())

    async def issues(self, since: float | None = None) -> list[Issue]:
        return await self._issues("open", since)

    async def own_issues(self, since: float) -> list[Issue]:
        me = await self._me()
        issues = await self._issues("all", since)
        return [issue for issue in issues if issue.author.id == me.id and issue.created_at >= int(since)]

    async def closing_pulls(self, number: int) -> list[Pull]:
        return [pull for pull in await self._open_pulls() if says_it_closes(pull.body, self._client.name, number)]

    async def create_issue(self, title: str, body: str) -> Issue:
        return parsed(await self._client.write("POST", "/issues", {"title": title, "body": body}), ISSUE)

    async def edit_issue(self, number: int, body: str) -> None:
        await self._client.write("PATCH", f"/issues/{number}", {"body": body})

    async def create_comment(self, number: int, body: str) -> Comment:
        return parsed(await self._client.write("POST", f"/issues/{number}/comments", {"body": body}), COMMENT)

    async def edit_comment(self, comment_id: int, body: str) -> None:
        await self._client.write("PATCH", f"/issues/comments/{comment_id}", {"body": body})

    async def react(self, number: int, comment_id: int | None, inline: bool = False) -> None:
        target = f"/{'pulls' if inline else 'issues'}/comments/{comment_id}" if comment_id else f"/issues/{number}"
        await self._client.write("POST", f"{target}/reactions", {"content": "eyes"})

    async def labels(self) -> list[LabelStyle]:
        return [row.style() for row in await self._list("/labels", LABELS)]

    async def edit_pull(self, number: int, body: str, title: str | None = None) -> None:
        await self._client.write("PATCH", f"/pulls/{number}", {"body": body} | ({"title": title} if title else {}))

    async def _send_review(self, number: int, commit: str, body: str, inline: Sequence[object]) -> bool:
        request = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": inline}
        path = f"/pulls/{number}/reviews"
        return (await self._client.write("POST", path, request, expect=(422,) if inline else ())).is_success

    async def request_review(self, number: int, login: str) -> bool:
        path = f"/pulls/{number}/requested_reviewers"
        return (await self._client.write("POST", path, {"reviewers": [login]}, expect=(404, 422))).is_success
