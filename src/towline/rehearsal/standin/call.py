"""One request as a route sees it."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode

from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import Issue, Pull, Repo, User
from towline.rehearsal.standin.replies import Refused, Reply, found, invalid
from towline.rehearsal.standin.world import Token, World

T = TypeVar("T")


@dataclass(eq=False)
class Call:
    world: World
    method: str
    path: str
    query_string: str
    headers: Mapping[str, str]
    body: bytes
    site: str
    enterprise: bool = False
    """It came to Enterprise Server's address for the API, which `path` leaves out."""
    token: Token | None = None
    target: Repo | None = None
    tail: str = ""
    """The path after the repository's name."""
    params: dict[str, str] = field(default_factory=dict)

    @property
    def root(self) -> str:
        return f"{self.site}/api/v3" if self.enterprise else self.site

    @property
    def user(self) -> User:
        if not self.token:
            raise Refused(401, "Requires authentication")
        return self.token.user

    @property
    def login(self) -> str:
        return self.token.user.login if self.token else "anonymous"

    @property
    def repo(self) -> Repo:
        return found(self.target)

    @property
    def issue(self) -> Issue:
        number = int(self.params["number"])
        if moved := self.repo.departed.get(number):
            rest = self.tail.partition(f"/{number}")[2]
            raise self.redirect(f"/repositories/{moved.repo.id}/issues/{moved.number}{rest}")
        if number in self.repo.departed:
            raise Refused(410, "This issue was deleted")
        return found(self.repo.issues.get(number))

    @property
    def pull(self) -> Pull:
        return found(found(self.repo.issues.get(int(self.params["number"]))).pull)

    @property
    def id(self) -> int:
        return int(self.params["id"])

    @functools.cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.query_string))

    @functools.cached_property
    def json(self) -> object:
        try:
            return json.loads(self.body or b"null")
        except (ValueError, RecursionError):
            raise Refused(400, "Problems parsing JSON") from None

    @functools.cached_property
    def fields(self) -> Fields:
        return Fields({} if self.json is None else self.json)

    def now(self) -> float:
        return self.world.now()

    def may(self, role: str) -> bool:
        return self.token is not None and self.repo.allows(self.user, role)

    def require(self, role: str, *, unless: User | None = None) -> None:
        if self.user is not unless and not self.may(role):
            raise Refused(403, f"Must have {role} access to this repository.")

    def named(self, login: str) -> User:
        return found(self.world.users.get(login.lower()), f"{login} is not a user")

    def commit(self, name: str, status: int = 422) -> str:
        if not (commit := self.repo.git.commit(name)):
            raise Refused(status, f"No commit found for SHA: {name}")
        return commit.sha

    def redirect(self, path: str) -> Refused:
        url = self.root + path + (f"?{self.query_string}" if self.query_string else "")
        return Refused(301 if self.method == "GET" else 307, "Moved Permanently", {"Location": url}, url=url)

    def choice(self, name: str, *among: str) -> str:
        """A query parameter, of which the first choice is the default."""
        if (value := self.query.get(name, among[0])) not in among:
            raise invalid("Query", name)
        return value

    def count(self, name: str, default: int) -> int:
        text = self.query.get(name, "")
        return (int(text) if text.isdecimal() and len(text) < 10 else 0) or default

    @property
    def since(self) -> float:
        try:
            return int(datetime.fromisoformat(self.query["since"]).timestamp()) if "since" in self.query else 0
        except ValueError:
            raise invalid("Query", "since") from None

    def page(self, rows: Sequence[T], shape: Callable[["Call", T], object], key: str = "") -> Reply:
        """One page of the rows, as a list or under `key` beside their count."""
        rows = self._unhidden(rows) if self.world.hidden else rows
        size, page = min(self.count("per_page", 30), 100), self.count("page", 1)
        last = -(-len(rows) // size)
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        url = self.root + (f"/repositories/{self.target.id}{self.tail}" if self.target else self.path)
        link = ", ".join(f'<{url}?{urlencode(self.query | {"page": to})}>; rel="{rel}"' for rel, to in links.items())
        items = [shape(self, row) for row in rows[(page - 1) * size : page * size]]
        return Reply({"total_count": len(rows), key: items} if key else items, headers={"Link": link} if link else {})

    def _unhidden(self, rows: Sequence[T]) -> Sequence[T]:
        hidden = self.world.hidden
        shown = [row for row in rows if getattr(row, "id", None) not in hidden]
        for id in hidden.keys() & {getattr(row, "id", 0) for row in rows}:
            self.world.version += 1
            hidden[id] -= 1
            if hidden[id] <= 0:
                del hidden[id]
        return shown
