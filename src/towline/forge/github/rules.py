"""What a branch demands. GitHub keeps that in rulesets, in classic protection and in the repository's settings."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from towline.core.facts import BranchRules
from towline.forge.client import segment
from towline.forge.github.base import GitHubBase
from towline.forge.readers import many, one

LINEAR = ("squash", "rebase")


@dataclass(slots=True)
class Context:
    context: str


@dataclass(slots=True)
class Parameters:
    required_status_checks: list[Context] = field(default_factory=list)
    strict_required_status_checks_policy: bool = False
    required_approving_review_count: int = 0
    allowed_merge_methods: tuple[str, ...] = BranchRules.merge_methods


@dataclass(slots=True)
class RuleRow:
    type: str
    parameters: Parameters | None = None

    def fact(self) -> BranchRules:
        given = self.parameters or Parameters()
        return BranchRules(
            required_checks=tuple(check.context for check in given.required_status_checks),
            required_approvals=given.required_approving_review_count,
            up_to_date=given.strict_required_status_checks_policy,
            signed_commits=self.type == "required_signatures",
            merge_queue=self.type == "merge_queue",
            merge_methods=LINEAR if self.type == "required_linear_history" else given.allowed_merge_methods,
        )


@dataclass(slots=True)
class RequiredChecks:
    contexts: tuple[str, ...] = ()
    checks: tuple[Context, ...] = ()
    strict: bool = False


@dataclass(slots=True)
class Switch:
    enabled: bool = False


@dataclass(slots=True)
class ProtectionRow:
    enabled: bool = True
    required_status_checks: RequiredChecks | None = None
    required_pull_request_reviews: Parameters | None = None
    required_signatures: Switch | None = None
    required_linear_history: Switch | None = None

    def fact(self) -> BranchRules:
        checks = self.required_status_checks or RequiredChecks()
        linear = self.required_linear_history or Switch()
        return BranchRules(
            required_checks=(*checks.contexts, *(check.context for check in checks.checks)),
            required_approvals=(self.required_pull_request_reviews or Parameters()).required_approving_review_count,
            up_to_date=checks.strict,
            signed_commits=(self.required_signatures or Switch()).enabled,
            merge_methods=LINEAR if linear.enabled else BranchRules.merge_methods,
        )


@dataclass(slots=True)
class BranchRow:
    protected: bool = False
    protection: ProtectionRow | None = None

    def fact(self) -> BranchRules | None:
        """The part of classic protection that every reader may see, if there is any."""
        return self.protection.fact() if self.protected and self.protection and self.protection.enabled else None


RULES = many(RuleRow)
BRANCH = one(BranchRow)
PROTECTION = one(ProtectionRow)


def strictest(layers: Sequence[BranchRules]) -> BranchRules:
    return BranchRules(
        required_checks=tuple(dict.fromkeys(name for layer in layers for name in layer.required_checks)),
        required_approvals=max(layer.required_approvals for layer in layers),
        up_to_date=any(layer.up_to_date for layer in layers),
        signed_commits=any(layer.signed_commits for layer in layers),
        merge_queue=any(layer.merge_queue for layer in layers),
        merge_methods=tuple(
            method for method in BranchRules.merge_methods if all(method in layer.merge_methods for layer in layers)
        ),
    )


class GitHubRules(GitHubBase):
    async def _read_rules(self, branch: str) -> BranchRules:
        path = f"/branches/{segment(branch)}"
        repository, summary, rulesets = await asyncio.gather(
            self._client.repository(),
            self._client.get(path, BRANCH),
            self._if_offered(f"rulesets of {branch}", lambda: self._list(f"/rules{path}", RULES)),
        )
        classic = summary and await self._if_offered(
            f"protection of {branch}",
            lambda: self._client.get(f"{path}/protection", PROTECTION),
            f"This token sees only the required checks of the classic protection on {branch}. "
            "Its other rules show when GitHub holds a merge back.",
        )
        settings = BranchRules(merge_methods=repository.value.merge_methods())
        return strictest([layer for layer in (settings, summary, classic, *(rulesets or ())) if layer])
