"""Runs the checks on mixtures of old and new tests and code, to show what the change's tests are worth."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from towline.core.paths import is_doc, may_be_test
from towline.core.proof import Evidence, Trial
from towline.overlapping import side_by_side
from towline.workspace import inline
from towline.workspace.checks import Checks, Runs, SetUpFailed
from towline.workspace.commits import Committer
from towline.workspace.diff import Edit
from towline.workspace.repository import ABSENT, Entry

MAX_NAMED_TESTS = 50
# These object to a test that calls code which does not exist yet, and that shows no bug.
_LINTER = re.compile(
    r"\b(ruff|mypy|pyright|flake8|pylint|black|isort|eslint|prettier|biome|tsc|typecheck|clippy|g?o?fmt|vet|lint"
    r"|rubocop|shellcheck|pre-commit)\b"
)
NO_OLD_TESTS = Trial("skipped", note="there were no tests before")


@dataclass
class Parts:
    """The tests of a change, as entries to lay over a commit."""

    new_tests: list[Entry] = field(default_factory=list)
    old_tests: list[Entry] = field(default_factory=list)
    changes_code: bool = False


async def gather(checks: Checks, commit: str, edits: Sequence[Edit], verified: Runs) -> Evidence:
    parts = await _separate(checks, edits)
    commands = [argv for argv in verified if not _only_lints(argv)]
    if not (parts.new_tests or parts.changes_code) or not commands:
        skipped = Trial("skipped", note="only documentation changed" if commands else "no check runs tests")
        return Evidence(skipped, skipped, skipped)

    untouched = Trial("skipped", note="no test changed" if parts.changes_code else "only tests changed")
    new_on_old = old_on_new = untouched
    before: Runs = {}
    if not parts.new_tests:
        # A test that was failing already may show the bug.
        before = {argv: run for argv, run in (await checks.on_base()).items() if argv in commands}
        if (trial := _shows_the_bug(before, verified)).result == "failed":
            new_on_old = replace(trial, note="an existing test fails on the old code")
    elif parts.changes_code:
        before, after = await side_by_side(
            _mixture(checks, "the new tests on the old code", checks.base, parts.new_tests, commands),
            _mixture(checks, "the old tests on the new code", commit, parts.old_tests, commands),
        )
        new_on_old, old_on_new = _shows_the_bug(before, verified), await _still_passes(checks, after)
    fixed = {name for argv, run in before.items() for name in run.failed_tests if verified[argv].tests.get(name)}
    old_on_old = NO_OLD_TESTS if old_on_new is NO_OLD_TESTS else _on_base(checks.base_runs, commands)
    return Evidence(new_on_old, old_on_new, old_on_old, (*sorted(fixed)[:MAX_NAMED_TESTS],))


def _only_lints(argv: Sequence[str]) -> bool:
    command = " ".join(argv)
    return bool(_LINTER.search(command)) and not re.search(r"(?:\b|py|unit|vi|nex)test\b|jest|mocha|rspec|&&", command)


async def _separate(checks: Checks, edits: Sequence[Edit]) -> Parts:
    parts = Parts()
    patterns = checks.bench.work.test_paths
    store = checks.bench.mirror.repository.store
    # Matching thousands of paths takes a while.
    paths = {side.path for edit in edits for side in (edit.old, edit.new)}
    tests, docs = await asyncio.to_thread(
        lambda: ({p for p in paths if may_be_test(p, patterns)}, {*filter(is_doc, paths)})
    )
    for edit in edits:
        sides = [(edit.old, edit.new)]
        if edit.old.path != edit.new.path:
            sides = [(edit.old, replace(edit.old, mode=ABSENT)), (replace(edit.new, mode=ABSENT), edit.new)]
        for old, new in sides:
            if new.path in tests:
                parts.old_tests.append(old)
                parts.new_tests.append(new)
            elif new.path not in docs:
                old_code, old_tests = inline.split(old.path, edit.before)
                new_code, new_tests = inline.split(new.path, edit.after)
                if old_tests != new_tests and old.has_content and new.has_content:
                    parts.old_tests.append(replace(new, oid=await store(f"{new_code}\n{old_tests}".encode())))
                    parts.new_tests.append(replace(old, oid=await store(f"{old_code}\n{new_tests}".encode())))
                    parts.changes_code |= old_code.split() != new_code.split()
                else:
                    parts.changes_code = True
    # A test can be about a document, and then the document is what the change repairs.
    parts.changes_code |= bool(parts.new_tests and docs - tests)
    return parts


async def _mixture(
    checks: Checks, name: str, code: str, tests: Sequence[Entry], commands: Sequence[tuple[str, ...]]
) -> Runs:
    """Empty if it could not be set up."""
    repository = checks.bench.mirror.repository
    async with checks.bench.scratch() as folder:
        tree = await repository.overlay(code, tests, folder / "index")
    commit = await Committer(repository, "Towline <towline@localhost>").commit(tree, [code], "Swap the tests")
    try:
        # On the old code a failure is the hoped-for result, and repeating it would slow every honest fix.
        return await checks.on(commit, commands, retry=code != checks.base, label=name)
    except SetUpFailed:
        return {}


def _inconclusive(runs: Runs) -> Trial | None:
    if not runs:
        return Trial("unknown", note="set-up failed")
    if any(run.ended for run in runs.values()):
        return Trial("unknown", _seconds(runs), "a check hit a limit and was ended")
    return None


def _seconds(runs: Runs) -> float:
    return sum(run.seconds for run in runs.values())


def _shows_the_bug(before: Runs, verified: Runs) -> Trial:
    if trial := _inconclusive(before):
        return trial
    failed = {argv: run for argv, run in before.items() if run.exit_code}
    # Only what the change repairs counts, and not a failure that is still there or that comes and goes.
    repaired = [
        run
        for argv, run in failed.items()
        if not verified[argv].flaky and (verified[argv].passed or not run.fails_like(verified[argv]))
    ]
    if any(not run.cannot_load for run in repaired):
        return Trial("failed", _seconds(before))
    if repaired:
        return Trial("cannot_load", _seconds(before), "the tests use code that does not exist there")
    if failed:
        return Trial("unknown", _seconds(before), "the same checks fail with the change too")
    return Trial("passed", _seconds(before))


async def _still_passes(checks: Checks, after: Runs) -> Trial:
    if trial := _inconclusive(after):
        return trial
    failed = {argv: run for argv, run in after.items() if run.exit_code}
    broken = [run for argv, run in failed.items() if not await checks.fails_on_base(argv, run)]
    if broken:
        return Trial("cannot_load" if all(run.cannot_load for run in broken) else "failed", _seconds(after))
    if not failed:
        return Trial("passed", _seconds(after))
    if all(run.found_no_tests for run in failed.values()) or not await _base_has_tests(checks):
        return NO_OLD_TESTS
    return Trial("unknown", _seconds(after), "they fail only as they do on the old code")


async def _base_has_tests(checks: Checks) -> bool:
    paths = (await checks.bench.mirror.repository.git("ls-tree", "-r", "-z", "--name-only", checks.base)).records
    # Any Rust file can hold tests.
    patterns = (*checks.bench.work.test_paths, "*.rs")
    return await asyncio.to_thread(lambda: any(may_be_test(path, patterns) for path in paths))


def _on_base(runs: Runs | None, commands: Sequence[tuple[str, ...]]) -> Trial:
    if runs is None:
        return Trial("skipped", note="not needed")
    runs = {argv: run for argv, run in runs.items() if argv in commands}
    passed = not any(run.exit_code for run in runs.values())
    return _inconclusive(runs) or Trial("passed" if passed else "failed", _seconds(runs))
