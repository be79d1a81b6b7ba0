"""The table of routes. In a path, `~` stands for `/repos/{owner}/{repo}` and `/repositories/{id}`."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Json
from towline.rehearsal.standin.replies import Refused, Reply

Handler = Callable[[Call], Reply | Json | None]
"""A bare object means 200, and None 204."""
H = TypeVar("H", bound=Handler)
PLACEHOLDERS = {"number": r"\d{1,18}", "id": r"\d{1,18}", "ref": ".+"}


@dataclass(frozen=True)
class Route:
    path: str
    pattern: re.Pattern[str]
    handler: Handler
    role: str
    scope: str
    """The App permissions, any one of which opens it."""


ROUTES: defaultdict[str, list[Route]] = defaultdict(list)


def route(line: str, role: str = "", scope: str = "") -> Callable[[H], H]:
    method, path = line.split()
    pattern = re.sub(r"\{(\w+)\}", lambda name: f"(?P<{name[1]}>{PLACEHOLDERS.get(name[1], '[^/]+')})", path)

    def register(handler: H) -> H:
        ROUTES[method].append(Route(path, re.compile(pattern), handler, role, scope))
        # A closing `{ref}` matches slashes too, so it gives way to longer routes.
        ROUTES[method].sort(key=lambda route: route.path.endswith("{ref}"))
        return handler

    return register


def find(call: Call, path: str) -> Route:
    for route in ROUTES[call.method]:
        if match := route.pattern.fullmatch(path):
            call.params = {name: unquote(value) for name, value in match.groupdict().items()}
            return route
    raise Refused(404, "Not Found")


def answer(route: Route, call: Call) -> Reply:
    result = route.handler(call)
    return result if isinstance(result, Reply) else Reply(result, 204 if result is None else 200)
