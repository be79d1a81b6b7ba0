"""Commit statuses and check runs."""

from towline.rehearsal.standin import ci, rules, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import CheckRun, Json, Status
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts, checks


@route("POST ~/statuses/{sha}", "write", "statuses")
def create_status(call: Call) -> Reply:
    fields, sha = call.fields, call.commit(call.params["sha"])
    state = fields.need("state", str, ("error", "failure", "pending", "success"))
    context = fields.get("context", str) or "default"
    texts = fields.get("description", str), fields.get("target_url", str)
    status = Status(call.world.next_id(), call.user, sha, context, state, *texts, call.now())
    call.repo.statuses.setdefault(sha, []).append(status)
    branches = [{"name": name, "commit": {"sha": tip}} for name, tip in call.repo.git.branches.items() if tip == sha]
    about = {"sha": sha, "name": call.repo.full_name, "branches": branches}
    webhooks.announce(call, call.repo, "status", lambda: checks.status(call, status) | about)
    return Reply(checks.status_with_creator(call, status), 201)


@route("GET ~/commits/{ref}/statuses", scope="statuses")
def statuses(call: Call) -> Reply:
    return call.page(call.repo.statuses.get(call.commit(call.params["ref"], 404), [])[::-1], checks.status_with_creator)


@route("GET ~/commits/{ref}/status", scope="statuses")
def combined_status(call: Call) -> Reply:
    sha = call.commit(call.params["ref"], 404)
    latest, url = rules.latest_statuses(call.repo, sha), f"{accounts.api_url(call, call.repo)}/commits/{sha}"
    states = {status.state for status in latest}
    reply = call.page(latest, checks.status, "statuses")
    reply.content |= {
        "state": "failure" if states & {"error", "failure"} else "success" if states == {"success"} else "pending",
        "sha": sha,
        "repository": accounts.minimal_repository(call),
        "commit_url": url,
        "url": f"{url}/status",
    }
    return reply


@route("POST ~/check-runs", "write", "checks")
def create_check_run(call: Call) -> Reply:
    name, sha = call.fields.need("name", str), call.commit(call.fields.need("head_sha", str))
    app, id = call.world.app(call.login.removesuffix("[bot]")), call.world.next_id()
    suite = next((run.suite for run in call.repo.check_runs.values() if (run.sha, run.app) == (sha, app)), None)
    check = CheckRun(id=id, app=app, suite=suite or call.world.next_id(), sha=sha, name=name, started=call.now())
    ci.update(call, check, call.fields)
    return Reply(checks.check_run(call, check), 201)


def named(call: Call) -> CheckRun:
    return found(call.repo.check_runs.get(call.id))


@route("GET ~/check-runs/{id}", scope="checks")
def read_check_run(call: Call) -> Json:
    return checks.check_run(call, named(call))


@route("PATCH ~/check-runs/{id}", "write", "checks")
def update_check_run(call: Call) -> Json:
    check = named(call)
    ci.update(call, check, call.fields)
    if check.run:
        ci.settle(call, check.run)
    return checks.check_run(call, check)


@route("GET ~/check-runs/{id}/annotations", scope="checks")
def annotations(call: Call) -> Reply:
    return call.page(named(call).annotations, checks.annotation)


@route("POST ~/check-runs/{id}/rerequest", "write", "checks")
def rerequest(call: Call) -> Reply:
    if named(call).app.slug != call.login.removesuffix("[bot]"):
        raise Refused(403, "This check run belongs to another App.")
    ci.announce(call, named(call), "rerequested")
    return Reply({}, 201)


@route("GET ~/commits/{ref}/check-runs", scope="checks")
def check_runs(call: Call) -> Reply:
    sha = call.commit(call.params["ref"])
    if call.choice("filter", "latest", "all") == "all":
        rows = [run for run in call.repo.check_runs.values() if run.sha == sha]
    else:
        rows = rules.latest_check_runs(call.repo, sha)
    name, status = call.query.get("check_name"), call.query.get("status")
    rows = [run for run in rows if name in (None, run.name) and status in (None, run.status)]
    return call.page(sorted(rows, key=lambda run: -run.id), checks.check_run, "check_runs")
