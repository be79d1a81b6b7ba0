"""What `doctor` checks on the forge, by reading only."""

import os
from collections.abc import Iterator
from pathlib import Path

from towline.core.ci import SETTLING_SECONDS
from towline.core.facts import BranchRules
from towline.engine.serverless import workflow
from towline.forge.protocol import Forge, Repository
from towline.operations.setup import labelling
from towline.operations.setup.findings import Finding, from_problem
from towline.settings.model import Settings
from towline.workspace import Mirror

_NO_REFS = "refs/towline-doctor/*:refs/towline-doctor/*"


def account(repository: Repository, settings: Settings) -> Iterator[Finding]:
    who = repository.me.login
    if repository.can_push:
        yield Finding("token", "ok", f"{who} has write access to {repository.name}")
    else:
        remedy = "Use a token with write access to contents, issues and pull requests."
        yield Finding("token", "failed", f"{who} cannot push to {repository.name}", remedy)
    if repository.name != settings.repo:
        remedy = f'Set repo = "{repository.name}" in towline.toml.'
        yield Finding("repository", "warning", f"{settings.repo} has been renamed", remedy)


async def git(mirror: Mirror, base: str) -> Finding:
    if await mirror.tip(base) is None:
        return Finding("git access", "failed", f"there is no branch {base}", "Push it, or correct work.base.")
    # A server decides who may push before it hears what, so a push of nothing tells.
    result = await mirror.remote.git(mirror.repository, "push", "--dry-run", "origin", _NO_REFS)
    if result.code:
        raise mirror.remote.failure("push to", result)
    return Finding("git access", "ok", f"can fetch from and push to {mirror.remote.url}")


async def reading(forge: Forge, base: str) -> list[Finding]:
    """A token shows what it lacks only when it is used, so this comes after the other reads."""
    await forge.activity((await forge.repository()).now)
    await forge.checks(base)
    limits = (await forge.repository()).limits
    remedy = "Grant the token that permission, or leave it so."
    found = [from_problem("permissions", limit, remedy, "warning") for limit in limits]
    return found or [Finding("permissions", "ok", "can read issues, pull requests, rules and CI")]


def rules(found: BranchRules, settings: Settings, base: str) -> Iterator[Finding]:
    merge, name = settings.merge, "branch rules"
    checks = dict.fromkeys((*found.required_checks, *merge.required_checks))
    demands = {
        f"the checks {', '.join(checks)}": checks,
        f"{found.required_approvals} approving review(s)": found.required_approvals,
        "an up-to-date branch": found.up_to_date,
        "signed commits": found.signed_commits,
        "the merge queue": found.merge_queue,
    }
    wanted = "; ".join(text for text, applies in demands.items() if applies)
    yield Finding(name, "ok", f"a merge into {base} needs {wanted}" if wanted else f"{base} has none")
    if found.signed_commits and not settings.work.signing_key:
        remedy = "Set work.signing_key to a key that the forge knows for work.author."
        yield Finding(name, "failed", f"{base} takes only signed commits, and there is no key", remedy)
    if not merge.enabled:
        return
    if merge.method not in found.merge_methods and not found.merge_queue:
        allowed = " or ".join(found.merge_methods)
        remedy = f"Set merge.method to {allowed}." if allowed else "Allow a merge method in the repository's settings."
        yield Finding(name, "warning", f"{base} does not allow a {merge.method} merge", remedy)
    if found.required_approvals and merge.auto_kinds:
        remedy = "Approve those pull requests too, or empty merge.auto_kinds."
        yield Finding(name, "warning", f"nothing can merge into {base} unattended, as it requires a review", remedy)
    if not checks:
        detail = f"no CI check is named, so each merge allows {SETTLING_SECONDS:.0f} s for checks to appear"
        yield Finding(name, "warning", detail, "Name them in merge.required_checks, or in the branch's rules.")


async def labels(forge: Forge, settings: Settings) -> Finding:
    missing = {each.name for each in labelling.wanted(settings)} - {each.name.lower() for each in await forge.labels()}
    if missing:
        return Finding("labels", "warning", f"{len(missing)} of Towline's are missing", "Run `towline labels sync`.")
    return Finding("labels", "ok", "all are there")


def actions(config: Path, settings: Settings) -> Iterator[Finding]:
    if (config.parent / workflow.PATH).exists() or os.environ.get("GITHUB_ACTIONS") == "true":
        detail = "the workflow's secrets cannot be checked from here"
        yield Finding("actions", "warning", detail, "\n".join(workflow.next_steps(settings)))
