"""A forge that says what a test tells it to, for replies that the stand-in has no reason to give."""

import hashlib
import json
from email.utils import formatdate

import httpx2

from towline.forge import Forges
from towline.forge.limits import Clock
from towline.forge.rest import timestamp
from towline.settings.model import Settings

API = "https://api.forge.test"
REPO = "/repos/acme/widgets"
TOKEN = "scripted-token-0123456789"
SHA = "a" * 40
START = 1_800_000_000
ALICE = {"id": 1, "login": "alice", "type": "User"}


class Time:
    """A clock that moves only when it is slept on or told to."""

    def __init__(self, now=START):
        self.now = now
        self.clock = Clock(lambda: self.now, self.sleep)

    async def sleep(self, seconds):
        self.now += seconds


def repository(name="acme/widgets", **fields):
    url = f"https://forge.test/{name}"
    row = {"id": 7, "full_name": name, "default_branch": "main", "clone_url": f"{url}.git", "html_url": url}
    return row | {"owner": {"id": 9, "login": "acme"}, "permissions": {"push": True}} | fields


def issue(number, at=START, **fields):
    times = {"created_at": timestamp(at), "updated_at": timestamp(at)}
    return {"number": number, "title": "Title", "state": "open", "user": ALICE} | times | fields


def comment(comment_id, at=START, **fields):
    times = {"created_at": timestamp(at), "updated_at": timestamp(at)}
    return {"id": comment_id, "body": "Text", "user": ALICE, "issue_url": f"{API}{REPO}/issues/1"} | times | fields


def pull(number, **fields):
    tips = {end: {"ref": ref, "sha": SHA, "repo": {"id": 7}} for end, ref in (("head", "work"), ("base", "main"))}
    return issue(number) | tips | fields


def error(status, message="", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return httpx2.Response(status, json={"message": message}, headers=headers)


def redirect(location, status=302):
    return httpx2.Response(status, headers={"location": location})


def in_turn(*replies):
    """The last one goes on being given."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class Scripted:
    """`routes` maps a path, or "METHOD path", or a whole URL, to JSON, a response, an exception, or a function."""

    def __init__(self, environ=None):
        self.time = Time()
        self.routes = {REPO: repository(), "/user": {"id": 2, "login": "robot"}}
        self.requests = []
        self.statuses = []
        environ = {"TOWLINE_TOKEN": TOKEN} if environ is None else environ
        self.forges = Forges(environ=environ, clock=self.time.clock, transport=httpx2.MockTransport(self._handle))

    def open(self, repo="acme/widgets", **forge):
        return self.forges.open(Settings.model_validate({"repo": repo, "forge": {"api_url": API} | forge}))

    async def before(self, request):
        """For a test to replace."""

    async def _handle(self, request):
        await self.before(request)
        self.requests.append(request)
        reply = self._reply(request)
        reply.headers["date"] = formatdate(self.time.now, usegmt=True)
        self.statuses.append(reply.status_code)
        return reply

    def _reply(self, request):
        path = request.url.path
        keys = (str(request.url).partition("?")[0], f"{request.method} {path}", path)
        answer = next((self.routes[key] for key in keys if key in self.routes), error(404, "Not Found"))
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, httpx2.Response):
            return answer
        headers = {}
        if isinstance(answer, list):
            size, page = (
                int(request.url.params.get(name, default)) for name, default in (("per_page", 30), ("page", 1))
            )
            if len(answer) > page * size:
                headers["link"] = f'<{request.url.copy_set_param("page", page + 1)}>; rel="next"'
            answer = answer[(page - 1) * size : page * size]
        body = json.dumps(answer).encode()
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        if request.headers.get("if-none-match") == etag:
            # The worst that GitHub may do: no Link.
            return httpx2.Response(304)
        return httpx2.Response(200, content=body, headers=headers | {"etag": etag})
