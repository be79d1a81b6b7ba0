"""Moves check runs along, and the workflow runs that they are jobs of."""

from towline.rehearsal.standin import rules, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import CheckRun, Json, Run
from towline.rehearsal.standin.replies import Refused
from towline.rehearsal.standin.shapes import checks

STATUSES = ("queued", "in_progress", "completed", "waiting", "requested", "pending")
CONCLUSIONS = (*rules.PASSING, "failure", "cancelled", "timed_out", "action_required", "stale", "startup_failure")


def state_from(fields: Fields, status: str, conclusion: str | None) -> tuple[str, str | None]:
    if given := fields.get("conclusion", str, CONCLUSIONS):
        return "completed", given
    status = fields.get("status", str, STATUSES) or status
    if status == "completed" and not conclusion:
        raise Refused(422, 'Invalid request.\n\n"conclusion" wasn\'t supplied.')
    return status, conclusion if status == "completed" else None


def annotation_from(fields: Fields) -> Json:
    return {
        **{name: fields.need(name, str) for name in ("path", "message")},
        **{name: fields.need(name, int) for name in ("start_line", "end_line")},
        **{name: fields.get(name, str) for name in ("title", "raw_details")},
        **{name: fields.get(name, int) for name in ("start_column", "end_column")},
        "annotation_level": fields.need("annotation_level", str, ("notice", "warning", "failure")),
    }


def update(call: Call, check: CheckRun, fields: Fields) -> None:
    """Also stores a new one."""
    output = fields.inner("output")
    texts = {name: output.get(name, str) for name in ("title", "summary", "text") if name in output}
    annotations = [annotation_from(each) for each in output.objects("annotations")]
    if len(annotations) > 50 or any(len(text or "") > 65_535 for text in texts.values()):
        raise Refused(422, "Invalid request.\n\nOnly 65535 characters and 50 annotations are allowed.")
    check.status, check.conclusion = state_from(fields, check.status, check.conclusion)
    check.completed = call.now() if check.conclusion else None
    check.name = fields.get("name", str) or check.name
    check.details_url = fields.get("details_url", str) or check.details_url
    check.external_id = fields.get("external_id", str) or check.external_id
    check.output |= texts
    check.annotations += annotations
    actions = ["created"] * (check.id not in call.repo.check_runs) + ["completed"] * bool(check.conclusion)
    call.repo.check_runs[check.id] = check
    for action in actions:
        announce(call, check, action)
    if check.run:
        about = {"action": check.status}
        webhooks.announce(call, call.repo, "workflow_job", lambda: about | {"workflow_job": checks.job(call, check)})


def announce(call: Call, check: CheckRun, action: str) -> None:
    webhooks.announce(
        call, call.repo, "check_run", lambda: {"action": action, "check_run": checks.check_run(call, check)}
    )


def add_job(call: Call, run: Run, name: str) -> CheckRun:
    app, id = call.world.app("github-actions"), call.world.next_id()
    job = CheckRun(
        id=id, app=app, suite=run.suite, sha=run.sha, name=name, started=call.now(), run=run, attempt=run.attempt
    )
    run.jobs.append(job)
    return job


def latest_jobs(run: Run) -> list[CheckRun]:
    return list({job.name: job for job in run.jobs}.values())


def settle(call: Call, run: Run) -> None:
    """A run that has jobs takes its state from them."""
    if jobs := latest_jobs(run):
        if all(job.conclusion for job in jobs):
            bad = {job.conclusion for job in jobs} - {*rules.PASSING}
            run.status = "completed"
            run.conclusion = "cancelled" if bad == {"cancelled"} else "failure" if bad else "success"
        else:
            run.status = "queued" if all(job.status == "queued" for job in jobs) else "in_progress"
            run.conclusion = None
    about = {"action": run.status if run.status in ("completed", "in_progress") else "requested"}
    webhooks.announce(call, call.repo, "workflow_run", lambda: about | {"workflow_run": checks.run(call, run)})
    if run.conclusion:
        suite = {"id": run.suite, "head_sha": run.sha, "status": run.status, "conclusion": run.conclusion}
        webhooks.announce(
            call,
            call.repo,
            "check_suite",
            lambda: about | {"check_suite": suite | {"pull_requests": checks.pulls_at(call, run.sha)}},
        )
