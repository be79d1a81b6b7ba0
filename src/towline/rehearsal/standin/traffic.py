"""Takes each request past the faults and the rate limit to whatever answers it, and logs it."""

import json
import math

from towline.rehearsal.standin import access, smart_http
from towline.rehearsal.standin.api import CONTROL, Api
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.faults import Fault
from towline.rehearsal.standin.journal import Exchange
from towline.rehearsal.standin.replies import Refused, Reply, unprocessable

NO_REPLY = 0
"""The status of a reply that is never sent: the connection is closed instead."""
METERED = ("read", "write")
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


def kind_of(call: Call) -> str:
    if smart_http.PATH.fullmatch(call.path):
        return "git"
    if call.path.startswith(("/user-attachments/", "/private-user-images/", "/signed/")):
        return "download"
    is_query = call.path == "/graphql" and b"mutation" not in call.body
    return "read" if call.method == "GET" or is_query else "write"


def handle(api: Api, call: Call) -> Reply:
    world, kind = call.world, kind_of(call)
    with world.lock:
        call.token = access.token_of(call)
        if call.path.startswith(CONTROL):
            return api.respond(call)
        faults = strike(call, kind)
        reply, charged = within_quota(api, call, kind, faults)
        bodies = (call.body, reply.body) if kind in METERED else (None, None)
        target = (call.method, call.path, call.query_string)
        exchange = Exchange(call.now(), call.login, kind, *target, reply.status, ",".join(faults) or None, *bodies)
        world.journal.record(exchange, charged=charged)
        if "hold_reply" in faults:
            wait(call, faults["hold_reply"])
        return reply


def strike(call: Call, kind: str) -> dict[str, Fault]:
    """The faults that strike the request, by kind, once those that hold it up have let it go."""
    request = (call.method, call.path, call.body, call.login, kind == "git")
    struck = [fault for fault in call.world.faults.values() if fault.strikes(*request)]
    if struck:
        call.world.lock.notify_all()
    for fault in struck:
        if fault.kind in ("delay", "hold"):
            wait(call, fault)
    return {fault.kind: fault for fault in struck}


def within_quota(api: Api, call: Call, kind: str, faults: dict[str, Fault]) -> tuple[Reply, bool]:
    """The reply, and whether it cost quota."""
    resource = "graphql" if call.path == "/graphql" else "core"
    quota = call.world.quotas.of(call.login, resource, call.now())
    charged = kind in METERED and call.path != "/rate_limit"
    if charged and quota.is_spent:
        reply, charged = exhausted(call, 403), False
    elif refusal := before_acting(call, faults):
        reply, charged = refusal, False
    else:
        reply = after_acting(call, faults, smart_http.respond(call) if kind == "git" else api.respond(call))
        charged &= not (reply.status == 304 and call.token)
    quota.used += charged
    if kind in METERED and not call.enterprise:
        figures = quota.figures() | {"resource": resource}
        reply.headers = {f"x-ratelimit-{name}": str(value) for name, value in figures.items()} | reply.headers
    return reply, charged


def wait(call: Call, fault: Fault) -> None:
    """Other requests go ahead meanwhile."""
    seconds = fault.seconds if fault.kind == "delay" else None
    call.world.lock.wait_for(lambda: fault.released or call.world.closed, seconds)


def exhausted(call: Call, status: int) -> Reply:
    message = f"API rate limit exceeded for {call.login}."
    if call.path == "/graphql":
        return Reply({"errors": [{"type": "RATE_LIMITED", "message": message}]})
    return Refused(status, message).reply


def failure(fault: Fault) -> Reply:
    return Refused(fault.status or 502, fault.message or "Server Error").reply


def before_acting(call: Call, faults: dict[str, Fault]) -> Reply | None:
    if "drop_request" in faults:
        return Reply(None, NO_REPLY)
    if fault := faults.get("fail"):
        return failure(fault)
    if fault := faults.get("primary_limit"):
        reply = exhausted(call, fault.status or 403)
        reply.headers |= {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(math.ceil(call.now() + fault.seconds))}
        return reply
    if fault := faults.get("secondary_limit"):
        advice = {"retry-after": str(math.ceil(fault.seconds))} if fault.seconds else {}
        return Refused(fault.status or 403, SECONDARY, advice).reply
    if fault := faults.get("reject_review"):
        if not fault.keep_body:
            return unprocessable("Line could not be resolved").reply
        call.body = json.dumps(json.loads(call.body) | {"comments": []}).encode()
    return None


def after_acting(call: Call, faults: dict[str, Fault], reply: Reply) -> Reply:
    if (fault := faults.get("hide")) and isinstance(reply.content, dict) and "id" in reply.content:
        call.world.hidden[reply.content["id"]] = fault.lists
    if "drop_reply" in faults:
        return Reply(None, NO_REPLY)
    if "reject_review" in faults:
        return unprocessable("Line could not be resolved").reply
    return failure(fault) if (fault := faults.get("act_then_fail")) else reply
