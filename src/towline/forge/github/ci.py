"""GitHub's three accounts of a commit's CI (check runs, statuses and workflow runs), and how they add up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from towline.core.facts import Check
from towline.forge.readers import Plain, many, one
from towline.forge.rest import CheckState
from towline.forge.rows import Identified

UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")
CONCLUSIONS: dict[str | None, CheckState] = {"success": "passed", "neutral": "skipped", "skipped": "skipped"}
STATUSES: dict[str, CheckState] = {"success": "passed", "pending": "pending"}
SUMMARY_LENGTH = 300


def state_of(status: str | None, conclusion: str | None) -> CheckState:
    if status in UNFINISHED:
        return "pending"
    return CONCLUSIONS.get(conclusion, "failed") if status == "completed" else "failed"


@dataclass(frozen=True, slots=True)
class Job:
    """A check run. One that Actions made is also a job, under the same id."""

    id: int
    check: Check
    conclusion: str | None
    suite: int | None
    app: str


@dataclass(frozen=True, slots=True)
class Run(Plain):
    """A workflow run."""

    id: int
    workflow_id: int
    event: str
    status: str | None = None
    conclusion: str | None = None
    check_suite_id: int | None = None
    run_attempt: int = 1
    name: str | None = None
    path: str = ""
    html_url: str = ""

    @property
    def check_id(self) -> str:
        return f"workflow:{self.id}:{self.run_attempt}"


@dataclass(slots=True)
class Output:
    title: str | None = None
    summary: str | None = None
    text: str | None = None


@dataclass(slots=True)
class App:
    slug: str = ""


@dataclass(slots=True)
class JobRow:
    """A check run, or an Actions job."""

    id: int
    name: str
    status: str
    conclusion: str | None = None
    started_at: str | None = None
    html_url: str | None = None
    output: Output | None = None
    check_suite: Identified | None = None
    app: App | None = None

    def fact(self) -> Job:
        said = (self.output and (self.output.title or self.output.summary)) or self.conclusion or self.status
        state = state_of(self.status, self.conclusion)
        # Another app may run its check again under the same id.
        check_id = f"check:{self.id}:{self.started_at or ''}"
        check = Check(check_id, self.name, state, said[:SUMMARY_LENGTH], self.html_url or "")
        suite = self.check_suite.id if self.check_suite else None
        return Job(self.id, check, self.conclusion, suite, self.app.slug if self.app else "")


@dataclass(slots=True)
class StatusRow:
    id: int
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


@dataclass(slots=True)
class StatusPage:
    statuses: list[StatusRow]

    def fact(self) -> list[Check]:
        return [
            Check(
                f"status:{row.id}",
                row.context,
                STATUSES.get(row.state, "failed"),
                row.description or "",
                row.target_url or "",
            )
            for row in self.statuses
        ]


@dataclass(slots=True)
class CheckRunPage:
    check_runs: list[JobRow]

    def fact(self) -> list[Job]:
        return [row.fact() for row in self.check_runs]


@dataclass(slots=True)
class JobPage:
    jobs: list[JobRow]

    def fact(self) -> list[Job]:
        return [row.fact() for row in self.jobs]


@dataclass(slots=True)
class RunPage:
    workflow_runs: list[Run]

    def fact(self) -> list[Run]:
        return self.workflow_runs


@dataclass(slots=True)
class AnnotationRow:
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None

    def fact(self) -> str:
        return f"{self.path}:{self.start_line}: {self.annotation_level or 'notice'}: {self.message or ''}"


STATUS_PAGE = one(StatusPage)
CHECK_RUN_PAGE = one(CheckRunPage)
JOB_PAGE = one(JobPage)
RUN_PAGE = one(RunPage)
ANNOTATIONS = many(AnnotationRow)


def current(jobs: Sequence[Job], runs: Sequence[Run]) -> list[Check]:
    """The checks that count, where a workflow may have run on one commit more than once."""
    by_suite = {run.check_suite_id: run for run in runs if run.check_suite_id is not None}
    newest = {(run.workflow_id, run.event): run for run in sorted(runs, key=lambda run: run.id)}
    rivals: dict[object, list[Job]] = {}
    for job in jobs:
        run = by_suite.get(job.suite) if job.suite is not None else None
        source = newest[run.workflow_id, run.event] if run else (job.app, job.suite)
        rivals.setdefault((source, job.check.name), []).append(job)
    live = {run.check_suite_id for run in newest.values()}
    counted = []
    for group in rivals.values():
        # A later run that skips a job, as one started by a label may, does not undo that job's result.
        job = max(group, key=lambda job: (job.check.state != "skipped", job.id))
        replaced = all(each.suite in by_suite and each.suite not in live for each in group)
        # It stays listed, because a check that was once seen is waited for while it is absent.
        moot = replaced and job.conclusion == "cancelled"
        counted.append(replace(job, check=replace(job.check, state="skipped")) if moot else job)
    return [*(job.check for job in counted), *(_as_check(run, counted) for run in newest.values())]


def _as_check(run: Run, jobs: Iterable[Job]) -> Check:
    """Stands for the jobs that the run has yet to make. It stays listed, and is never a success of its own."""
    state = state_of(run.status, run.conclusion)
    name = f"{run.path.rpartition('/')[2] or run.name or run.workflow_id} (workflow)"
    check = Check(run.check_id, name, state, run.conclusion or run.status or "", run.html_url)
    told_by_a_job = any(job.suite == run.check_suite_id and job.check.state == "failed" for job in jobs)
    return replace(check, state="skipped") if state == "passed" or (state == "failed" and told_by_a_job) else check
