"""Reads a commit's CI, finds out why a check failed, and runs it again."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from towline.core.facts import Check, CheckFailure
from towline.errors import Refusal
from towline.forge.cache import Recent
from towline.forge.client import segment
from towline.forge.downloads import LOG_END, job_log
from towline.forge.github.base import CHECKS_API, WITHOUT_CHECKS_API, GitHubBase
from towline.forge.github.ci import (
    ANNOTATIONS,
    CHECK_RUN_PAGE,
    JOB_PAGE,
    RUN_PAGE,
    STATUS_PAGE,
    Job,
    Output,
    Run,
    current,
)
from towline.forge.protocol import Gone
from towline.forge.readers import Plain, one
from towline.forge.replies import Forbidden
from towline.forge.rest import worst_of_each_name
from towline.forge.rows import Present

ACTIONS = "Actions"
WITHOUT_ACTIONS = (
    "This token cannot read Actions, so Towline sees no job logs and no workflow that has yet to start a job. "
    "Give it the permission actions=read."
)
NEVER_RAN = ("action_required", "startup_failure")
MOST_ANNOTATIONS = 50
RUNS_SECONDS = 600


@dataclass(slots=True)
class CommitRow:
    sha: str

    def fact(self) -> str:
        return self.sha


@dataclass(slots=True)
class StepsRow(Plain):
    steps: list[Present] | None = None


@dataclass(slots=True)
class OutputRow:
    output: Output

    def fact(self) -> str:
        return "\n".join(filter(None, (self.output.title, self.output.summary, self.output.text)))[:LOG_END]


COMMIT = one(CommitRow)
STEPS = one(StepsRow)
OUTPUT = one(OutputRow)


class GitHubChecks(GitHubBase):
    async def checks(self, commit: str) -> list[Check]:
        commit = await self._sha(commit)
        statuses, (jobs, runs) = await asyncio.gather(
            self._list(f"/commits/{commit}/status", STATUS_PAGE), self._jobs_and_runs(commit)
        )
        return worst_of_each_name([*statuses, *current(jobs, runs)])

    async def _sha(self, ref: str) -> str:
        if re.fullmatch(r"[0-9a-f]{40}", ref):
            return ref
        return await self._client.get(f"/commits/{segment(ref)}/status", COMMIT, per_page=1)

    @cached_property
    def _runs_seen(self) -> Recent[list[Run]]:
        return Recent(RUNS_SECONDS, self._client.connection.clock)

    async def _jobs_and_runs(self, commit: str) -> tuple[list[Job], list[Run]]:
        earlier = self._runs_seen.get(commit) or []
        runs, jobs = await asyncio.gather(
            self._if_offered(ACTIONS, lambda: self._list("/actions/runs", RUN_PAGE, head_sha=commit), WITHOUT_ACTIONS),
            self._check_runs(commit),
        )
        self._runs_seen.put(commit, runs or [])
        # Only a list that was asked for after a run showed as finished is sure to hold all of that run's jobs.
        if any(run.status == "completed" and run not in earlier for run in runs or ()):
            jobs = await self._check_runs(commit)
        if jobs is None and runs is None:
            # Nothing is remembered, so that a corrected token works at once.
            self._lacks.clear()
            raise Refusal("this token can read neither checks nor Actions; give it the permission actions=read")
        # Under Actions, Towline's own job would otherwise be a check that it waits for.
        own = self._workflow_ref.partition("@")[0].lower()
        ours = [run for run in runs or () if own == f"{self._client.name}/{run.path}".lower()]
        runs = [run for run in runs or () if run not in ours]
        if jobs is None:
            jobs = [job for listed in await asyncio.gather(*map(self._jobs_of, runs)) for job in listed]
        return [job for job in jobs if all(job.suite != run.check_suite_id for run in ours)], runs

    async def _check_runs(self, commit: str) -> list[Job] | None:
        if self._lacks.get(CHECKS_API) is not None:
            return None
        try:
            return await self._list(f"/commits/{commit}/check-runs", CHECK_RUN_PAGE)
        except Forbidden as refusal:
            if not refusal.standing:
                raise
        self._lacks.put(CHECKS_API, WITHOUT_CHECKS_API)
        return None

    async def _jobs_of(self, run: Run) -> list[Job]:
        jobs = await self._list(f"/actions/runs/{run.id}/jobs", JOB_PAGE)
        return [replace(job, suite=run.check_suite_id) for job in jobs]

    async def _origins(self, commit: str) -> dict[str, tuple[Job | None, Run | None]]:
        """The job and the workflow run behind each check id."""
        jobs, runs = await self._jobs_and_runs(await self._sha(commit))
        by_suite = {run.check_suite_id: run for run in runs if run.check_suite_id is not None}
        origins: dict[str, tuple[Job | None, Run | None]] = {run.check_id: (None, run) for run in runs}
        return origins | {job.check.id: (job, by_suite.get(job.suite or 0)) for job in jobs}

    async def explain(self, commit: str, check: Check) -> CheckFailure:
        job, run = (await self._origins(commit)).get(check.id, (None, None))
        if job is None:
            started = run is None or run.conclusion not in NEVER_RAN
            return CheckFailure(check, check.summary, started, can_rerun=started and run is not None)
        log, notes = await asyncio.gather(job_log(self._client, job.id) if run else _no_log(), self._notes(job))
        started = job.conclusion not in NEVER_RAN
        if log is None and job.conclusion == "failure":
            # A job that a spending cap stopped has neither a log nor steps.
            started = await self._has_steps(job)
        text = "\n\n".join(filter(None, (log, *notes))) or check.summary
        return CheckFailure(check, text, started, can_rerun=run is not None)

    async def _has_steps(self, job: Job) -> bool:
        try:
            return bool((await self._client.get(f"/actions/jobs/{job.id}", STEPS)).steps)
        except Gone:
            return True

    async def _notes(self, job: Job) -> tuple[str, ...]:
        if self._lacks.get(CHECKS_API) is not None:
            return ()
        output, annotations = await asyncio.gather(
            self._client.get(f"/check-runs/{job.id}", OUTPUT),
            self._client.get(f"/check-runs/{job.id}/annotations", ANNOTATIONS, per_page=MOST_ANNOTATIONS),
        )
        return output, "\n".join(annotations)[:LOG_END]

    async def rerun(self, commit: str, checks: Sequence[Check]) -> bool:
        origins = await self._origins(commit)
        runs = {origins.get(check.id, (None, None))[1] for check in checks}
        accepted = False
        for run_id in sorted(run.id for run in runs if run):
            path = f"/actions/runs/{run_id}/rerun-failed-jobs"
            accepted |= (await self._client.write("POST", path, {}, expect=(403, 404, 409, 422))).is_success
        return accepted


async def _no_log() -> str:
    return ""
