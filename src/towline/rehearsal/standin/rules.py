"""What rulesets and classic protection demand of a branch, and whether a pull request meets it."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import CheckRun, Json, Pull, Repo, Status

PASSING = ("success", "neutral", "skipped")
METHODS = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}


def rulesets_on(repo: Repo, branch: str) -> Iterator[Json]:
    def named(patterns: list[str]) -> bool:
        aliases = {"~ALL": "*", "~DEFAULT_BRANCH": f"refs/heads/{repo.default_branch}"}
        return any(fnmatchcase(f"refs/heads/{branch}", aliases.get(pattern, pattern)) for pattern in patterns)

    for ruleset in repo.rulesets.values():
        names = ruleset["conditions"]["ref_name"]
        if ruleset["enforcement"] == "active" and named(names["include"]) and not named(names["exclude"]):
            yield ruleset


def classic_rules(protection: Json) -> Iterator[Json]:
    """Classic protection, put as the ruleset rules that mean the same."""
    if checks := protection.get("required_status_checks"):
        required = [{"context": check["context"], "integration_id": check["app_id"]} for check in checks["checks"]]
        values = {"required_status_checks": required, "strict_required_status_checks_policy": checks["strict"]}
        yield {"type": "required_status_checks", "parameters": values}
    if reviews := protection.get("required_pull_request_reviews"):
        stale = {"dismiss_stale_reviews_on_push": reviews["dismiss_stale_reviews"]}
        yield {"type": "pull_request", "parameters": reviews | stale}
    for name in ("required_signatures", "required_linear_history"):
        if protection[name]["enabled"]:
            yield {"type": name}
    for name, allowance in (("non_fast_forward", "allow_force_pushes"), ("deletion", "allow_deletions")):
        if not protection[allowance]["enabled"]:
            yield {"type": name}


def parameters(repo: Repo, branch: str, type: str) -> list[Json]:
    """One entry for each rule of that type on the branch."""
    rules = [rule for ruleset in rulesets_on(repo, branch) for rule in ruleset["rules"]]
    rules += classic_rules(repo.protection[branch]) if branch in repo.protection else []
    return [rule.get("parameters") or {} for rule in rules if rule["type"] == type]


def binding(call: Call, branch: str, type: str) -> bool:
    """Admins may push past rules unless `enforce_admins` is on, so that a test can still move a protected branch."""
    enforced = call.repo.protection.get(branch, {}).get("enforce_admins", {}).get("enabled")
    return bool(parameters(call.repo, branch, type)) and (enforced or not call.may("admin"))


def push_refusal(call: Call, branch: str, *, existed: bool, remains: bool) -> str | None:
    heading = f"error: GH013: Repository rule violations found for refs/heads/{branch}."
    prefix = call.repo.quirks.refuse_prefix
    if (prefix and branch.startswith(prefix)) or (not existed and binding(call, branch, "creation")):
        return f"{heading} Cannot create ref due to creations being restricted."
    if not remains:
        is_kept = branch == call.repo.default_branch or binding(call, branch, "deletion")
        return f"{heading} Cannot delete this branch." if is_kept else None
    if existed and any(binding(call, branch, type) for type in ("pull_request", "merge_queue", "update")):
        return f"{heading} Changes must be made through a pull request."
    return None


def latest_statuses(repo: Repo, sha: str) -> list[Status]:
    return list({status.context.lower(): status for status in repo.statuses.get(sha, [])}.values())


def latest_check_runs(repo: Repo, sha: str) -> list[CheckRun]:
    return list({(run.suite, run.name): run for run in repo.check_runs.values() if run.sha == sha}.values())


def results(repo: Repo, sha: str) -> list[tuple[str, int | None, bool]]:
    """Each check's name, its App and whether it passed."""
    runs = {(run.app.id, run.name): run for run in latest_check_runs(repo, sha)}.values()
    statuses = [(status.context, None, status.state == "success") for status in latest_statuses(repo, sha)]
    return [*statuses, *((run.name, run.app.id, run.conclusion in PASSING) for run in runs)]


def base_tip(pull: Pull) -> str:
    return pull.issue.repo.git.branches[pull.base] if pull.issue.state == "open" else pull.base_sha


def has_conflicts(pull: Pull) -> bool:
    return not pull.issue.repo.git.merged_tree(base_tip(pull), pull.head)


def is_behind(pull: Pull) -> bool:
    """Behind its base where a rule forbids that."""
    repo = pull.issue.repo
    rules = parameters(repo, pull.base, "required_status_checks")
    is_strict = any(rule.get("strict_required_status_checks_policy") for rule in rules)
    return is_strict and not repo.git.contains(pull.head, base_tip(pull))


def unmet(pull: Pull) -> Iterator[str]:
    repo = pull.issue.repo
    for rule in parameters(repo, pull.base, "required_status_checks"):
        for check in rule.get("required_status_checks", []):
            name, app = check["context"], check.get("integration_id")
            seen = [ok for title, source, ok in results(repo, pull.head) if title == name and app in (None, -1, source)]
            if not (seen and all(seen)):
                yield f'Required status check "{name}" is {"not passing" if seen else "expected"}.'
    counted = (review for review in pull.reviews if review.state not in ("COMMENTED", "PENDING"))
    verdicts = [*{review.user: review.state for review in counted if repo.allows(review.user, "write")}.values()]
    for rule in parameters(repo, pull.base, "pull_request"):
        if "CHANGES_REQUESTED" in verdicts:
            yield "Changes were requested by a reviewer with write access."
        if verdicts.count("APPROVED") < (wanted := rule.get("required_approving_review_count", 0)):
            yield f"At least {wanted} approving review is required by reviewers with write access."
    if parameters(repo, pull.base, "required_signatures"):
        commits = repo.git.commits(base_tip(pull), pull.head)
        if not all(repo.git.is_signed(commit.sha) for commit in commits):
            yield "Commits must have verified signatures."


def allows_method(repo: Repo, branch: str, method: str) -> bool:
    if not repo.settings[METHODS[method]] or (
        method == "merge" and parameters(repo, branch, "required_linear_history")
    ):
        return False
    return all(
        method in rule.get("allowed_merge_methods", METHODS) for rule in parameters(repo, branch, "pull_request")
    )


def mergeable_state(pull: Pull) -> str:
    if has_conflicts(pull):
        return "dirty"
    if pull.draft:
        return "draft"
    if is_behind(pull):
        return "behind"
    if any(unmet(pull)):
        return "blocked"
    return "clean" if all(passed for *_, passed in results(pull.issue.repo, pull.head)) else "unstable"
