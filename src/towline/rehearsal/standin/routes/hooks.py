"""A repository's webhooks."""

import re

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.courier import Delivery
from towline.rehearsal.standin.records import Hook, Json
from towline.rehearsal.standin.replies import Reply, found, invalid
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts

LOOPBACK = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?(/\S*)?")


def shape(call: Call, hook: Hook) -> Json:
    url = f"{accounts.api_url(call, call.repo)}/hooks/{hook.id}"
    return {
        "type": "Repository",
        "id": hook.id,
        "name": "web",
        "active": hook.active,
        "events": hook.events,
        "config": hook.config | ({"secret": "********"} if hook.config.get("secret") else {}),
        "created_at": accounts.stamp(hook.created),
        "updated_at": accounts.stamp(hook.created),
        "url": url,
        "test_url": f"{url}/test",
        "ping_url": f"{url}/pings",
        "last_response": {"code": None, "status": "unused", "message": None},
    }


@route("GET ~/hooks", "admin", "repository_hooks")
def every(call: Call) -> Reply:
    return call.page(list(call.repo.hooks.values()), shape)


@route("POST ~/hooks", "admin", "repository_hooks")
def create(call: Call) -> Reply:
    config = call.fields.inner("config")
    if not LOOPBACK.fullmatch(config.need("url", str)):
        raise invalid("Hook", "url", "custom", "The stand-in delivers only to http://127.0.0.1 and http://localhost.")
    events, active = call.fields.each("events", str) or ["push"], call.fields.get("active", bool) is not False
    hook = Hook(call.world.next_id(), {"content_type": "form"} | config.values, events, active, call.now())
    call.repo.hooks[hook.id] = hook
    about = {"hook_id": hook.id, "hook": shape(call, hook), "repository": accounts.repository(call, call.repo)}
    call.world.courier.send(Delivery(hook, "ping", {"zen": "Keep the line taut."} | about))
    return Reply(shape(call, hook), 201)


@route("DELETE ~/hooks/{id}", "admin", "repository_hooks")
def delete(call: Call) -> None:
    found(call.repo.hooks.pop(call.id, None))
