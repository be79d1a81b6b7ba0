"""CI, which on Gitea is commit statuses alone, and what a branch demands."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from httpx2 import URL

from towline.core.facts import BranchRules, Check, CheckFailure
from towline.forge.client import segment
from towline.forge.downloads import job_log
from towline.forge.gitea.base import GiteaBase
from towline.forge.protocol import Gone
from towline.forge.readers import Plain, one
from towline.forge.replies import Forbidden
from towline.forge.rest import CheckState, worst_of_each_name
from towline.forge.rows import Identified

STATES: dict[str, CheckState] = {"success": "passed", "pending": "pending", "skipped": "skipped"}
PATTERN_SIGNS = frozenset("*?[{")


@dataclass(slots=True)
class StatusRow:
    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""

    def fact(self) -> Check:
        state = STATES.get(self.status, "failed")
        return Check(f"status:{self.id}", self.context, state, self.description, self.target_url)


@dataclass(slots=True)
class StatusPage:
    statuses: list[StatusRow] | None = None

    def fact(self) -> list[Check]:
        return [row.fact() for row in self.statuses or ()]


@dataclass(slots=True)
class RunPage:
    workflow_runs: list[Identified] | None = None

    def fact(self) -> list[Identified]:
        return self.workflow_runs or []


@dataclass(slots=True)
class JobRow:
    id: int
    html_url: str


@dataclass(slots=True)
class JobPage:
    jobs: list[JobRow] | None = None

    def fact(self) -> list[JobRow]:
        return self.jobs or []


@dataclass(slots=True)
class ProtectionRow(Plain):
    """A branch, or the fuller rule behind it."""

    required_approvals: int = 0
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None
    effective_branch_protection_name: str = ""
    block_on_outdated_branch: bool = False
    require_signed_commits: bool = False


STATUS_PAGE = one(StatusPage)
RUN_PAGE = one(RunPage)
JOB_PAGE = one(JobPage)
PROTECTION = one(ProtectionRow)


class GiteaChecks(GiteaBase):
    async def _read_rules(self, branch: str) -> BranchRules:
        rule = await self._client.get(f"/branches/{segment(branch)}", PROTECTION)
        # Only administrators are told the rule's name.
        if name := rule.effective_branch_protection_name:
            rule = await self._client.get(f"/branch_protections/{segment(name)}", PROTECTION)
        contexts = rule.status_check_contexts if rule.enable_status_check else None
        return BranchRules(
            # A pattern is no name to wait for. Gitea still holds the merge to it.
            required_checks=tuple(name for name in contexts or () if PATTERN_SIGNS.isdisjoint(name)),
            required_approvals=rule.required_approvals,
            up_to_date=rule.block_on_outdated_branch,
            signed_commits=rule.require_signed_commits,
            merge_methods=(await self._client.repository()).value.merge_methods(),
        )

    async def checks(self, commit: str) -> list[Check]:
        statuses = await self._list(f"/commits/{segment(commit)}/status", STATUS_PAGE)
        return worst_of_each_name(map(self._with_host, statuses))

    def _with_host(self, check: Check) -> Check:
        """Gitea's own Actions give an address without one."""
        return (
            replace(check, url=str(URL(self._web_url).copy_with(path="")) + check.url)
            if check.url.startswith("/")
            else check
        )

    async def explain(self, commit: str, check: Check) -> CheckFailure:
        log = None
        if "/actions/runs/" in check.url:
            # Only the repository's owner may list runs.
            with suppress(Forbidden, Gone):
                log = await self._log(commit, check)
        return CheckFailure(check, log or check.summary)

    async def _log(self, commit: str, check: Check) -> str | None:
        for run in await self._list("/actions/runs", RUN_PAGE, head_sha=commit):
            for job in await self._list(f"/actions/runs/{run.id}/jobs", JOB_PAGE):
                if job.html_url == check.url:
                    return await job_log(self._client, job.id)
        return None

    async def rerun(self, commit: str, checks: Sequence[Check]) -> bool:
        """Gitea's API cannot."""
        return False
