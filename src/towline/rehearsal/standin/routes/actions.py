"""Workflow runs, jobs and logs. GitHub has no route that reports a run, so that one is the stand-in's own."""

from towline.rehearsal.standin import attachments, ci, rules
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import CheckRun, Json, Run
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import checks
from towline.rehearsal.standin.world import File


def named_run(call: Call) -> Run:
    return found(call.repo.runs.get(call.id))


def named_job(call: Call) -> CheckRun:
    job = call.repo.check_runs.get(call.id)
    return found(job if job and job.run else None)


@route("GET ~/actions/runs", scope="actions")
def runs(call: Call) -> Reply:
    sha, event, status, branch = (call.query.get(name) for name in ("head_sha", "event", "status", "branch"))
    rows = [
        run
        for run in reversed(call.repo.runs.values())
        if sha in (None, run.sha)
        and event in (None, run.event)
        and (not status or status in (run.status, run.conclusion))
        and (not branch or branch == checks.branch_at(call, run.sha))
    ]
    return call.page(rows, checks.run, "workflow_runs")


@route("GET ~/actions/runs/{id}", scope="actions")
def read_run(call: Call) -> Json:
    return checks.run(call, named_run(call))


@route("GET ~/actions/runs/{id}/jobs", scope="actions")
def jobs(call: Call) -> Reply:
    run = named_run(call)
    return call.page(
        run.jobs if call.choice("filter", "latest", "all") == "all" else ci.latest_jobs(run), checks.job, "jobs"
    )


@route("GET ~/actions/jobs/{id}", scope="actions")
def read_job(call: Call) -> Json:
    return checks.job(call, named_job(call))


@route("GET ~/actions/jobs/{id}/logs", "read", "actions")
def log(call: Call) -> Reply:
    file = File(found(named_job(call).log).encode(errors="replace"), "text/plain")
    return Reply(None, 302, {"Location": attachments.sign(call, file, f"signed/job-{call.id}.txt", 60)})


@route("POST ~/actions/runs/{id}/rerun-failed-jobs", "write", "actions")
def rerun_failed_jobs(call: Call) -> Reply:
    run = named_run(call)
    if run.status != "completed":
        raise Refused(403, "This workflow is already running")
    if not (failed := [job for job in ci.latest_jobs(run) if job.conclusion not in rules.PASSING]):
        raise Refused(403, "This workflow run cannot be retried")
    run.attempt += 1
    for job in failed:
        ci.update(call, ci.add_job(call, run, job.name), Fields({}))
    ci.settle(call, run)
    return Reply({}, 201)


def play(call: Call, job: CheckRun, fields: Fields) -> None:
    job.log = fields.get("log", str) if "log" in fields else job.log
    steps = [(step.need("name", str), *ci.state_from(step, "queued", None)) for step in fields.objects("steps")]
    job.steps = [
        {"number": number, "name": name, "status": status, "conclusion": conclusion}
        for number, (name, status, conclusion) in enumerate(steps, 1)
    ] or job.steps
    ci.update(call, job, fields)


def new_run(call: Call) -> Run:
    return Run(
        id=call.world.next_id(),
        suite=call.world.next_id(),
        user=call.repo.owner,
        created=call.now(),
        sha=call.commit(call.fields.need("head_sha", str)),
        name=call.fields.get("name", str) or "CI",
        event=call.fields.get("event", str) or "pull_request",
    )


@route("POST /_stand-in~/runs")
@route("PATCH /_stand-in~/runs/{id}")
def play_run(call: Call) -> Json:
    run = named_run(call) if "id" in call.params else new_run(call)
    run.status, run.conclusion = ci.state_from(call.fields, run.status, run.conclusion)
    call.repo.runs[run.id] = run
    for job in call.fields.objects("jobs"):
        name = job.need("name", str)
        earlier = next((old for old in ci.latest_jobs(run) if old.name == name), None)
        play(call, earlier or ci.add_job(call, run, name), job)
    ci.settle(call, run)
    return checks.run(call, run) | {"jobs": [checks.job(call, job) for job in ci.latest_jobs(run)]}
