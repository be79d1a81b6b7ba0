"""A repository's labels, and those on an issue."""

import re

from towline.rehearsal.standin import lifecycle, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import Json, Label
from towline.rehearsal.standin.replies import Refused, Reply, found, invalid
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import issues

SCOPE = "issues pull_requests"


def valid_name(name: str) -> str:
    if not 0 < len(name.strip()) <= 50:
        raise invalid("Label", "name")
    return name.strip()


def labels_from(call: Call) -> list[Label]:
    """Those that the request names. Like GitHub, this creates the ones that the repository lacks."""
    fields = Fields({"labels": call.json}) if isinstance(call.json, list) else call.fields
    given = (item if isinstance(item, dict) else {"name": item} for item in fields.get("labels", list) or [])
    names = [valid_name(Fields(item).need("name", str)) for item in given]
    return [call.repo.labels.setdefault(name.lower(), Label(call.world.next_id(), name)) for name in names]


def named(call: Call) -> Label:
    return found(call.repo.labels.get(call.params["name"].lower()), "Label does not exist")


def save(call: Call, label: Label, name: str, action: str) -> Json:
    color, description = call.fields.get("color", str), call.fields.get("description", str)
    if call.repo.labels.get(name.lower(), label) is not label:
        raise invalid("Label", "name", "already_exists")
    if color is not None and not re.fullmatch(r"[0-9a-fA-F]{6}", color):
        raise invalid("Label", "color")
    if len(description or "") > 100:
        raise invalid("Label", "description", "custom", "description is too long (maximum is 100 characters)")
    call.repo.labels.pop(label.name.lower(), None)
    label.name, label.color = name, color or label.color
    label.description = label.description if description is None else description
    call.repo.labels[name.lower()] = label
    webhooks.announce(call, call.repo, "label", lambda: {"action": action, "label": issues.label(call, label)})
    return issues.label(call, label)


@route("GET ~/labels", scope=SCOPE)
def every(call: Call) -> Reply:
    return call.page([label for _, label in sorted(call.repo.labels.items())], issues.label)


@route("POST ~/labels", "write", SCOPE)
def create(call: Call) -> Reply:
    name = valid_name(call.fields.need("name", str))
    return Reply(save(call, Label(call.world.next_id(), name), name, "created"), 201)


@route("GET ~/labels/{name}", scope=SCOPE)
def read(call: Call) -> Json:
    return issues.label(call, named(call))


@route("PATCH ~/labels/{name}", "write", SCOPE)
def edit(call: Call) -> Json:
    return save(call, named(call), valid_name(call.fields.get("new_name", str) or named(call).name), "edited")


@route("DELETE ~/labels/{name}", "write", SCOPE)
def delete(call: Call) -> None:
    label = call.repo.labels.pop(named(call).name.lower())
    for issue in call.repo.issues.values():
        if label in issue.labels:
            issue.labels.remove(label)
    webhooks.announce(call, call.repo, "label", lambda: {"action": "deleted", "label": issues.label(call, label)})


@route("GET ~/issues/{number}/labels", scope=SCOPE)
def applied(call: Call) -> Reply:
    return call.page(call.issue.labels, issues.label)


def leave(call: Call, labels: list[Label]) -> Reply:
    lifecycle.relabel(call, call.issue, labels)
    return Reply([issues.label(call, label) for label in call.issue.labels])


@route("POST ~/issues/{number}/labels", "triage", SCOPE)
def add(call: Call) -> Reply:
    return leave(call, call.issue.labels + labels_from(call))


@route("PUT ~/issues/{number}/labels", "triage", SCOPE)
def replace(call: Call) -> Reply:
    return leave(call, labels_from(call))


@route("DELETE ~/issues/{number}/labels/{name}", "triage", SCOPE)
def remove(call: Call) -> Reply:
    if named(call) not in call.issue.labels:
        raise Refused(404, "Label does not exist")
    return leave(call, [label for label in call.issue.labels if label is not named(call)])
