"""Finds, from the diff alone, each way in which a change weakens the existing tests or the checks."""

import asyncio
from collections.abc import Iterator, Sequence

from towline.core.paths import may_be_test
from towline.settings.model import WorkSettings
from towline.text import secrets
from towline.workspace import inline
from towline.workspace.diff import Edit
from towline.workspace.repository import ABSENT, Repository
from towline.workspace.weakening import code, scripts, settings, shadows, tests
from towline.workspace.weakening.quoting import first_difference

MAX_FINDINGS = 50


async def find(repository: Repository, base: str, edits: Sequence[Edit], work: WorkSettings) -> tuple[str, ...]:
    executed = await scripts.run_by(repository, base, work.checks) if edits else set()
    found = await asyncio.to_thread(
        lambda: [text for edit in edits for text in findings(edit, executed, work.test_paths)]
    )
    found += await shadows.findings(repository, base, edits, work.test_paths)
    if len(found) > MAX_FINDINGS:
        found[MAX_FINDINGS:] = [f"weakens the tests in {len(found) - MAX_FINDINGS} more ways"]
    return tuple(map(secrets.scrub, found))


def findings(edit: Edit, executed: set[str], test_paths: tuple[str, ...]) -> Iterator[str]:
    path = edit.change.path
    if executed & {edit.old.path, edit.new.path}:
        deed = "adds" if edit.is_new else "edits"
        yield f"{deed} {path}, which a check runs{first_difference(edit.before, edit.after)}"
    else:
        yield from settings.findings(edit)
    was_test = not edit.is_new and may_be_test(edit.old.path, test_paths)
    if path.lower().endswith("/readme.md"):
        return
    if was_test and edit.new.mode == ABSENT:
        yield f"deletes {path}"
    elif was_test and edit.change.old_path:
        # Whether a runner still finds it under the new name depends on settings that cannot all be known.
        yield f"renames {edit.change.old_path} to {path}"
    elif was_test and edit.change.special:
        yield f"alters {path}"
    elif was_test and (edit.old.mode, edit.new.mode) == ("100755", "100644"):
        yield f"makes {path} no longer executable"
    elif edit.is_new and "/__mocks__/" in f"/{path}":
        yield f"adds {path}, which Jest can put in place of a module for every test"
    elif edit.change.special:
        return
    elif may_be_test(edit.new.path, test_paths):
        yield from tests.in_tests(path, edit.before if was_test else "", edit.after)
    else:
        old_code, old_tests = inline.split(edit.old.path, edit.before)
        new_code, new_tests = inline.split(edit.new.path, edit.after)
        yield from tests.in_tests(f"the tests in {path}", old_tests, new_tests)
        yield from code.findings(path, old_code, new_code)
