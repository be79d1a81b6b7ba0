"""Holds the exchanges in a stand-in's request log against GitHub's published description."""

import functools
import json
import re
import urllib.request
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import jsonschema_rs

# GitHub sends these from routes that do not declare them.
USUAL_STATUSES = {301, 304, 307, 400, 401, 403, 404, 410, 422, 429}
# The description leaves these out of a check run's reply, though GitHub sends them.
MORE_CONCLUSIONS = ["stale", "startup_failure"]
# The stand-in gives a label or a repository in one form, where GitHub has shorter ones that lack these.
FULLER_KEYS = ("/archived_at", "/subscribers_count", "/network_count")


@functools.cache
def description():
    groups = json.loads((Path(__file__).parent / "github.json").read_text(encoding="utf-8"))
    for name in ("check-run", "job"):
        groups["schemas"][name]["properties"]["conclusion"]["anyOf"][0]["enum"] += MORE_CONCLUSIONS
    # An outdated inline comment is widely reported to have a null line, which the description does not allow for.
    inline = groups["schemas"]["pull-request-review-comment"]["properties"]
    inline["line"] = {"anyOf": [inline["line"], {"type": "null"}]}
    # An installation's account is a user or an enterprise, but is described as both at once.
    account = groups["schemas"]["installation"]["properties"]["account"]["anyOf"][0]
    account["anyOf"] = account.pop("allOf")
    return groups


def resolved(node):
    while "$ref" in node:
        *_, group, name = node["$ref"].split("/")
        node = description()[group][name]
    return node


def parameters(operation):
    return [resolved(each) for each in description()["operations"][operation].get("parameters", [])]


@functools.cache
def patterns():
    """The most literal first, so that `/issues/comments` is not taken for an issue's number."""

    def pattern(operation):
        slashed = {each["name"] for each in parameters(operation) if each.get("x-multi-segment")}
        return re.compile(re.sub(r"\{(\w+)\}", lambda name: ".+" if name[1] in slashed else "[^/]+", operation))

    ordered = sorted(description()["operations"], key=lambda line: (line.count("{"), -line.count("/")))
    return [(pattern(operation), operation) for operation in ordered]


def operation_for(method, path):
    line = f"{method} {re.sub(r'^/repositories/[0-9]+', '/repos/owner/repo', path)}"
    return next((operation for pattern, operation in patterns() if pattern.fullmatch(line)), None)


@functools.cache
def validator(schema):
    components = {"schemas": description()["schemas"]}
    return jsonschema_rs.Draft4Validator({"allOf": [json.loads(schema)], "components": components})


def misfits(schema, value):
    for error in validator(json.dumps(schema)).iter_errors(value):
        yield f"at /{'/'.join(map(str, error.instance_path))}: {error.message[:200]}"


def alternatives(schema):
    schema = resolved(schema)
    yield schema
    for inner in [*schema.get("allOf", []), *schema.get("anyOf", []), *schema.get("oneOf", [])]:
        yield from alternatives(inner)


def undeclared(schemas, value, where=""):
    """JSON Schema lets a misspelt key through."""
    forms = [form for schema in schemas for form in alternatives(schema)]
    if isinstance(value, list):
        for item in value:
            yield from undeclared([form["items"] for form in forms if "items" in form], item, where)
    elif isinstance(value, dict) and any("properties" in form for form in forms):
        for key, inner in value.items():
            if known := [form["properties"][key] for form in forms if key in form.get("properties", {})]:
                yield from undeclared(known, inner, f"{where}/{key}")
            elif not any(form.get("additionalProperties") for form in forms):
                yield f"has the undeclared key {where}/{key}"


def json_schema(message):
    return resolved(message).get("content", {}).get("application/json", {}).get("schema")


def request_faults(operation, query, body):
    declared = {each["name"]: each["schema"] for each in parameters(operation) if each["in"] == "query"}
    for name, text in parse_qsl(query, keep_blank_values=True):
        if name not in declared:
            yield f"query has the undeclared name {name}"
        else:
            is_text = resolved(declared[name]).get("type") == "string" or not re.fullmatch(r"\d+|true|false", text)
            yield from (
                f"query {name} {fault}" for fault in misfits(declared[name], text if is_text else json.loads(text))
            )
    expected = description()["operations"][operation].get("requestBody", {})
    if body and (schema := json_schema(expected)):
        value = json.loads(body)
        yield from (f"request {fault}" for fault in [*misfits(schema, value), *undeclared([schema], value)])
    elif body not in (None, "", "{}") or (body == "" and expected.get("required")):
        yield "request has a body that the route does not take" if body else "request lacks its body"


def reply_faults(operation, status, reply, exact):
    response = description()["operations"][operation]["responses"].get(str(status))
    if response is None and status not in USUAL_STATUSES:
        yield f"status {status} is undeclared"
    elif response is not None and reply and (schema := json_schema(response)):
        value = json.loads(reply)
        yield from (f"reply {fault}" for fault in misfits(schema, value))
        if exact and status < 300:
            yield from (f"reply {fault}" for fault in undeclared([schema], value) if not fault.endswith(FULLER_KEYS))


def faults_in(row, *, own=False):
    if row["kind"] in ("git", "download"):
        return
    if row["path"] == "/graphql":
        # The stand-in holds each query against its own part of the schema. Such errors have no data or type.
        reply = json.loads(row["reply"] or "{}")
        if not own and "data" not in reply:
            yield from (error["message"] for error in reply.get("errors", []) if "type" not in error)
        return
    is_deliberate = own and row["status"] >= 400
    if not (operation := operation_for(row["method"], row["path"])):
        yield from [] if is_deliberate else ["no such operation"]
        return
    if not is_deliberate:
        try:
            yield from request_faults(operation, row["query"], row["body"])
        except (json.JSONDecodeError, UnicodeEncodeError):
            yield "request is not JSON in valid Unicode"
    if not (row["fault"] and not 200 <= row["status"] < 300):
        yield from reply_faults(operation, row["status"], row["reply"], own)


def violations(url, user=None, *, own=False):
    """One line for each way in which a logged exchange, of that user or of anyone, does not fit.

    `own` is for the stand-in's own tests: a refused request may be malformed, and a reply may hold no undeclared key.
    """
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/_stand-in/log?{urlencode({'user': user or ''})}") as log:
        # Polling repeats the same few exchanges.
        rows = {json.dumps(row | {"index": 0, "at": 0}): row for row in json.load(log)}.values()
    return list(
        dict.fromkeys(f"{row['method']} {row['path']}: {fault}" for row in rows for fault in faults_in(row, own=own))
    )
