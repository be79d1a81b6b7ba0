"""What every REST call goes through: credentials, the repository's name, permission, then the ETag."""

import hashlib
import re
from dataclasses import dataclass, field

from towline.rehearsal.standin import access, routes
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import answer, find

__all__ = ["Api", "routes"]

CONTROL = "/_stand-in"
VERSIONS = ("2022-11-28", "2026-03-10")
REPOSITORY = re.compile(rf"({CONTROL})?/(?:repos/([^/]+/[^/]+)|repositories/(\d{{1,18}}))(/.*)?")


@dataclass
class Api:
    etags: dict[tuple[str, ...], tuple[int, str]] = field(default_factory=dict)
    """The last ETag of each read and the version that it is good for, so that a 304 builds no reply."""

    def respond(self, call: Call) -> Reply:
        try:
            return self._control(call) if call.path.startswith(CONTROL) else self._public(call)
        except Refused as refusal:
            return refusal.reply

    def _control(self, call: Call) -> Reply:
        call.world.version += call.method != "GET"
        return answer(find(call, locate(call)), call)

    def _public(self, call: Call) -> Reply:
        if not call.headers.get("user-agent"):
            raise Refused(403, "Request forbidden by administrative rules. Send a User-Agent header.")
        if call.headers.get("x-github-api-version", VERSIONS[0]) not in VERSIONS:
            raise Refused(400, "The X-GitHub-Api-Version header names a version that is not supported.")
        if access.secret(call) and not call.token and not is_for_apps(call.path):
            raise Refused(401, "Bad credentials")
        route = find(call, locate(call))
        if call.enterprise and re.search("merge-async|sub_issue|/parent", route.path):
            raise Refused(404, "Not Found")
        if not call.target:
            reply = answer(route, call)
            return tagged(call, reply) if call.method == "GET" else reply
        if not (access.can_see(call.token, call.repo) or is_for_apps(call.path)):
            raise Refused(404, "Not Found")
        if call.path.startswith("/repos/") and call.path.lower() != f"/repos/{call.repo.full_name}{call.tail}".lower():
            raise call.redirect(f"/repositories/{call.repo.id}{call.tail}")
        access.admit(call, route)
        if call.method != "GET":
            call.repo.version += 1
            return answer(route, call)
        key = (access.secret(call), call.site, call.path, call.query_string, call.headers.get("accept", ""))
        version, etag = call.world.version + call.repo.version, call.headers.get("if-none-match", "")
        if self.etags.get(key) == (version, etag):
            return Reply(None, 304, {"ETag": etag})
        reply = tagged(call, answer(route, call))
        if len(self.etags) > 50_000:
            self.etags.clear()
        if "ETag" in reply.headers:
            self.etags[key] = (version, reply.headers["ETag"])
        return reply


def is_for_apps(path: str) -> bool:
    """These routes take an App's JWT, which they check themselves."""
    return bool(re.fullmatch(r"/app(/.*)?|/(repos/[^/]+/[^/]+|repositories/\d+)/installation", path))


def locate(call: Call) -> str:
    """Finds the repository that the path names, and gives the path as the routes spell it."""
    if not (match := REPOSITORY.fullmatch(call.path)):
        return call.path
    prefix, name, id, call.tail = match.groups("")
    call.target = found(call.world.repo_names.get(name.lower()) if name else call.world.repos.get(int(id)))
    return f"{prefix}~{call.tail}"


def tagged(call: Call, reply: Reply) -> Reply:
    if reply.status != 200:
        return reply
    digest = hashlib.sha1(f"{access.secret(call)}?{call.query_string}".encode() + reply.body, usedforsecurity=False)
    etag = f'W/"{digest.hexdigest()}"'
    if call.headers.get("if-none-match", "").removeprefix("W/") == etag.removeprefix("W/"):
        return Reply(None, 304, {"ETag": etag})
    reply.headers |= {"ETag": etag, "Cache-Control": "private, max-age=60, s-maxage=60"}
    return reply
