"""The gate: every reason why a published commit may not merge without a person."""

from collections.abc import Iterator, Sequence

from towline.core import paths
from towline.core.events import Observed, PullFacts
from towline.core.labels import kinds_in
from towline.core.launching import may_run
from towline.core.policy import Policy
from towline.core.proof import Proof
from towline.core.ticket import Ticket
from towline.core.verifying import lacks_demonstration
from towline.settings.model import Settings

NOT_ELIGIBLE = "it is not of a kind that merges unattended, and has no `auto-merge` label from a maintainer"


def objections(ticket: Ticket, proof: Proof, seen: Observed, facts: PullFacts, policy: Policy) -> tuple[str, ...]:
    return (
        *ineligible(ticket, seen, facts, policy),
        *unapproved(ticket, proof),
        *too_large(proof, policy.settings),
        *off_limits(proof, policy.settings),
        *rewrites_its_reviewer(proof, policy.settings.agent_for("review", ticket.brief.route).command or ()),
        *unproven(ticket.kind, proof),
        *(["the branch's rules require a person's approval"] if facts.rules.required_approvals else []),
    )


def ineligible(ticket: Ticket, seen: Observed, facts: PullFacts, policy: Policy) -> Iterator[str]:
    labels = seen.issue.labels + facts.pull.labels
    if any(label.name == "no-auto" for label in labels):
        yield "it has the `no-auto` label"
    if "auto-merge" in policy.trusted_labels(labels):
        return
    kinds = kinds_in(policy.trusted_labels(seen.issue.labels)) or {ticket.kind}
    if not kinds <= set(policy.settings.merge.auto_kinds):
        yield NOT_ELIGIBLE
    elif ticket.brief.from_stranger or not (ticket.origin.trusted or policy.trusts(seen.issue.author)):
        yield "the issue's author is not trusted"


def unapproved(ticket: Ticket, proof: Proof) -> Iterator[str]:
    verdict = ticket.verdict_on(proof.commit)
    if verdict is None or not verdict.approved:
        yield f"the agent's review has not approved {proof.commit[:7]}"


def _names(proof: Proof) -> list[str]:
    return [name for change in proof.changes for name in (change.path, change.old_path) if name]


def too_large(proof: Proof, settings: Settings) -> Iterator[str]:
    limits = settings.merge
    only_tests = all(paths.is_test(name, settings.work.test_paths) for name in _names(proof))
    for size, allowed, what in (
        (len(proof.changes), limits.max_files, "changes {} files"),
        (
            sum(c.added for c in proof.changes),
            limits.max_test_lines if only_tests else limits.max_lines,
            "adds {} lines",
        ),
        (sum(c.deleted for c in proof.changes), limits.max_deleted_lines, "deletes {} lines"),
    ):
        if size > allowed:
            yield f"it {what.format(size)}; up to {allowed} may merge unattended"


def off_limits(proof: Proof, settings: Settings) -> Iterator[str]:
    for name in _names(proof):
        if paths.is_protected(name, settings.merge.protected):
            yield f"it touches the protected path `{name}`"
    for change in proof.changes:
        if change.special:
            yield f"it changes the {change.special} `{change.path}`"


def rewrites_its_reviewer(proof: Proof, command: Sequence[str]) -> Iterator[str]:
    """The reviewer starts in a copy of the change, so a relative path in its command is the change's own file."""
    for name in filter(may_run(command), _names(proof)):
        yield f"it touches `{name}`, which the reviewing agent's command may run"


def unproven(kind: str | None, proof: Proof) -> Iterator[str]:
    for weakening in proof.weakened:
        yield f"it {weakening}"
    for check in proof.checks:
        if check.result == "fails_on_base":
            yield f"`{check.command}` fails, as it does on the base"
    if proof.evidence and proof.evidence.old_tests_on_new_code.result not in ("passed", "skipped"):
        yield "the old tests were not shown to pass on the new code"
    if lacks_demonstration(kind, proof):
        yield "the fix is not demonstrated: no test fails on the old code"
