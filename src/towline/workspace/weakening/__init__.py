"""Finds, from the diff alone, each way in which a change weakens the existing tests or the checks."""

import asyncio
from collections.abc import Iterator, Sequence

from towline.core.paths import is_test
from towline.settings.model import WorkSettings
from towline.text import secrets
from towline.workspace import inline
from towline.workspace.diff import Edit
from towline.workspace.repository import ABSENT, Repository
from towline.workspace.weakening import machinery, tests

MAX_FINDINGS = 50


async def find(repository: Repository, base: str, edits: Sequence[Edit], work: WorkSettings) -> tuple[str, ...]:
    scripts = await machinery.scripts(repository, base, work.checks) if edits else set()
    found = await asyncio.to_thread(
        lambda: [text for edit in edits for text in findings(edit, scripts, work.test_paths)]
    )
    if len(found) > MAX_FINDINGS:
        found[MAX_FINDINGS:] = [f"weakens the tests in {len(found) - MAX_FINDINGS} more ways"]
    return tuple(map(secrets.scrub, found))


def findings(edit: Edit, scripts: set[str], test_paths: tuple[str, ...]) -> Iterator[str]:
    path = edit.change.path
    yield from machinery.findings(edit, scripts)
    was_test = not edit.is_new and is_test(edit.old.path, test_paths)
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
    elif edit.change.special:
        return
    elif is_test(edit.new.path, test_paths):
        yield from tests.in_tests(path, edit.before if was_test else "", edit.after)
    else:
        old_code, old_tests = inline.split(edit.old.path, edit.before)
        new_code, new_tests = inline.split(edit.new.path, edit.after)
        yield from tests.in_tests(f"the tests in {path}", old_tests, new_tests)
        yield from tests.in_code(path, old_code, new_code)
