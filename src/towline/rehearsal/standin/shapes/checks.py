"""Statuses, check runs and Actions."""

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import CheckRun, Json, Run, Status
from towline.rehearsal.standin.shapes import accounts
from towline.rehearsal.standin.shapes.accounts import api_url, ids, stamp, user, user_or_null, web_url


def status(call: Call, status: Status) -> Json:
    return {
        **ids("SC", status.id),
        "url": f"{api_url(call, call.repo)}/statuses/{status.sha}",
        "avatar_url": None,
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
        "created_at": stamp(status.created),
        "updated_at": stamp(status.created),
    }


def status_with_creator(call: Call, row: Status) -> Json:
    return status(call, row) | {"creator": user_or_null(call, row.user)}


def pulls_at(call: Call, sha: str) -> list[Json]:
    """GitHub leaves out those from forks."""
    url = api_url(call, call.repo)
    repo = {"id": call.repo.id, "url": url, "name": call.repo.name}
    return [
        {
            "id": pull.id,
            "number": pull.issue.number,
            "url": f"{url}/pulls/{pull.issue.number}",
            "head": {"ref": pull.branch, "sha": pull.head, "repo": repo},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
        }
        for pull in call.repo.open_pulls()
        if pull.head == sha and pull.source is call.repo
    ]


def branch_at(call: Call, sha: str) -> str | None:
    return next((name for name, tip in call.repo.git.branches.items() if tip == sha), None)


def progress(call: Call, check: CheckRun) -> Json:
    page = f"actions/runs/{check.run.id}/job/{check.id}" if check.run else f"runs/{check.id}"
    return {
        **ids("CR", check.id),
        "name": check.name,
        "head_sha": check.sha,
        "html_url": f"{web_url(call, call.repo)}/{page}",
        "status": check.status,
        "conclusion": check.conclusion,
        "started_at": stamp(check.started),
        "completed_at": stamp(check.completed),
    }


def check_run(call: Call, check: CheckRun) -> Json:
    url, shape = f"{api_url(call, call.repo)}/check-runs/{check.id}", progress(call, check)
    annotations = {"annotations_count": len(check.annotations), "annotations_url": f"{url}/annotations"}
    return shape | {
        "url": url,
        "external_id": check.external_id,
        "details_url": check.details_url or shape["html_url"],
        "output": {name: check.output.get(name) for name in ("title", "summary", "text")} | annotations,
        "check_suite": {"id": check.suite},
        "app": accounts.app(call, check.app),
        "pull_requests": pulls_at(call, check.sha),
    }


def annotation(call: Call, annotation: Json) -> Json:
    blank = dict.fromkeys(("start_column", "end_column", "title", "raw_details"))
    return blank | annotation | {"blob_href": f"{web_url(call, call.repo)}/blob/HEAD/{annotation['path']}"}


def job(call: Call, job: CheckRun) -> Json:
    assert job.run
    root = api_url(call, call.repo)
    return progress(call, job) | {
        "url": f"{root}/actions/jobs/{job.id}",
        "run_id": job.run.id,
        "run_url": f"{root}/actions/runs/{job.run.id}",
        "run_attempt": job.attempt,
        "check_run_url": f"{root}/check-runs/{job.id}",
        "workflow_name": job.run.name,
        "head_branch": branch_at(call, job.sha),
        "created_at": stamp(job.started),
        "steps": job.steps,
        "labels": [],
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
    }


def run(call: Call, run: Run) -> Json:
    url, siblings = f"{api_url(call, call.repo)}/actions/runs/{run.id}", call.repo.runs.values()
    same_workflow = [other.id for other in siblings if other.name == run.name and other.id <= run.id]
    return {
        **ids("WFR", run.id),
        "name": run.name,
        "display_title": run.name,
        "path": f".github/workflows/{run.name.lower()}.yml",
        "workflow_id": same_workflow[0],
        "run_number": len(same_workflow),
        "run_attempt": run.attempt,
        "check_suite_id": run.suite,
        "event": run.event,
        "status": run.status,
        "conclusion": run.conclusion,
        "head_sha": run.sha,
        "head_branch": branch_at(call, run.sha),
        "head_commit": None,
        "pull_requests": pulls_at(call, run.sha),
        "actor": user(call, run.user),
        "url": url,
        "html_url": f"{web_url(call, call.repo)}/actions/runs/{run.id}",
        **{
            f"{name}_url": f"{url}/{name}"
            for name in ("jobs", "logs", "check_suite", "artifacts", "cancel", "rerun", "workflow")
        },
        **dict.fromkeys(("created_at", "run_started_at"), stamp(run.created)),
        "updated_at": stamp(max([run.created, *(job.completed or job.started for job in run.jobs)])),
        **dict.fromkeys(("repository", "head_repository"), accounts.minimal_repository(call)),
    }
