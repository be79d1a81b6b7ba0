"""Puts together everything that Towline measures on one commit."""

from collections.abc import Sequence
from dataclasses import replace

from towline.core.proof import Proof
from towline.workspace import evidence
from towline.workspace.bench import Bench
from towline.workspace.checks import Checks, SetUpFailed
from towline.workspace.diff import Edit
from towline.workspace.state import State


async def run_checks(bench: Bench, state: State, proof: Proof, edits: Sequence[Edit]) -> Proof:
    checks = Checks(bench, state, proof.base_commit)
    try:
        runs = await checks.on(proof.commit, bench.work.checks)
    except SetUpFailed as failed:
        return replace(proof, checks=(failed.run,))
    proof = replace(proof, checks=tuple([await checks.judge(argv, run) for argv, run in runs.items()]))
    if not bench.work.evidence or any(check.result == "failed" for check in proof.checks):
        return proof
    return replace(proof, evidence=await evidence.gather(checks, proof.commit, edits, runs))
