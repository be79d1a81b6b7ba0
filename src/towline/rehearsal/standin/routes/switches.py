"""The stand-in's own routes for faults, limits, the clock and the request log. They need no token."""

import dataclasses
import re
from typing import TypeVar

from towline.rehearsal.standin import merging
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.faults import KINDS, Fault
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.quota import Quota
from towline.rehearsal.standin.records import Json, Quirks
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route

D = TypeVar("D", Fault, Quirks)


def amended(record: D, fields: Fields) -> D:
    known = dataclasses.asdict(record)
    if unknown := fields.values.keys() - known.keys():
        raise Refused(422, f"Unknown keys: {', '.join(sorted(unknown))}. Use {', '.join(known)}.")
    return dataclasses.replace(record, **{name: fields.need(name, type(known[name])) for name in fields.values})


def shape(id: int, fault: Fault) -> Json:
    return {"id": id, "hits": fault.hits} | dataclasses.asdict(fault)


@route("POST /_stand-in/faults")
def add_fault(call: Call) -> Reply:
    call.fields.need("kind", str, KINDS)
    fault, id = amended(Fault(), call.fields), call.world.next_id()
    try:
        fault.arm()
    except re.error as error:
        raise Refused(422, f"{error.pattern!r} is not a regular expression: {error}") from None
    call.world.faults[id] = fault
    return Reply(shape(id, fault), 201)


@route("GET /_stand-in/faults/{id}")
def read_fault(call: Call) -> Json:
    fault = found(call.world.faults.get(call.id))
    call.world.lock.wait_for(
        lambda: fault.hits >= call.count("hits", 0) or call.world.closed, call.count("seconds", 30)
    )
    return shape(call.id, fault)


@route("DELETE /_stand-in/faults")
@route("DELETE /_stand-in/faults/{id}")
def remove_faults(call: Call) -> None:
    for id in [call.id] if "id" in call.params else list(call.world.faults):
        found(call.world.faults.pop(id, None)).released = True
    call.world.lock.notify_all()


@route("PATCH /_stand-in~")
def set_quirks(call: Call) -> Json:
    quirks = call.repo.quirks = amended(call.repo.quirks, call.fields)
    for pull in call.repo.pulls:
        pull.stale_reads = min(pull.stale_reads, quirks.head_lag)
        pull.unsure_reads = min(pull.unsure_reads, quirks.mergeable_lag)
        if pull.merge_requests and pull.merge_requests[-1].status == "pending" and not quirks.hold_async_merges:
            merging.carry_out(call, pull, pull.merge_requests[-1])
    return dataclasses.asdict(quirks)


@route("PUT /_stand-in/users/{login}/quota")
def limit(call: Call) -> Json:
    quota = Quota(call.fields.need("limit", int), call.fields.get("seconds", float) or 3600, enforced=True)
    quota.renew(call.now())
    call.world.quotas.accounts[call.named(call.params["login"]).login.lower(), "core"] = quota
    return quota.figures()


@route("POST /_stand-in/clock")
def advance(call: Call) -> Json:
    call.world.skew += call.fields.need("seconds", float)
    return {"now": call.now()}


@route("GET /_stand-in/log")
def log(call: Call) -> Reply:
    user, kind, start = call.query.get("user"), call.query.get("kind"), call.count("start", 0)
    bodies = call.choice("bodies", "true", "false") == "true"
    rows = enumerate(call.world.journal.exchanges[start:], start)
    wanted = ((index, row) for index, row in rows if user in (None, row.user) and kind in (None, row.kind))
    return Reply([{"index": index} | row.shape(bodies) for index, row in wanted])


@route("GET /_stand-in/counts")
def counts(call: Call) -> Json:
    journal = call.world.journal
    return {
        login: dict(journal.counts[login])
        for login in [*(user.login for user in call.world.users.values()), "anonymous"]
    }


@route("DELETE /_stand-in/log")
def clear_log(call: Call) -> None:
    call.world.journal.clear()


@route("GET /_stand-in/deliveries")
def deliveries(call: Call) -> Reply:
    return Reply(list(call.world.courier.outcomes))
