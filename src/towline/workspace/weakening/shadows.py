"""New test support that takes the place of something which the base already uses, without touching its file."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence

from towline.core.paths import may_be_test
from towline.workspace.diff import Edit
from towline.workspace.repository import Repository

MAX_NAMES = 200
MAX_BYTES = 4 * 1024 * 1024
_FIXTURE = re.compile(r"(?m)^@[\w.]*fixture\b(?:[^\n]*\bname=[\"'](\w+)|[^@]{0,500}?^(?:async )?def (\w+))")
_RUNS_BY_ITSELF = re.compile(r"test_.*|.*_test|conftest|tests?|.*(Tests?|IT)")


async def findings(repository: Repository, base: str, edits: Sequence[Edit], test_paths: tuple[str, ...]) -> list[str]:
    """Git is asked only if the change adds such support, which few do."""
    offers = await asyncio.to_thread(
        lambda: [(edit.change.path, *offer) for edit in edits for offer in _offers(edit, test_paths)]
    )
    if len(offers) > MAX_NAMES:
        return [f"adds over {MAX_NAMES} test modules and fixtures, too many to tell whether they replace others"]
    if not offers:
        return []
    patterns = [word for _, _, use in offers for word in ("-e", use)]
    arguments = ("grep", "-hIE", *patterns, base, "--", "*.py", "*.java", "*.kt")
    search = await repository.git(*arguments, env={"GIT_LITERAL_PATHSPECS": "0"}, check=False, limit=MAX_BYTES)
    if search.code > 1 or search.cut:
        return ["adds test modules or fixtures, and whether they replace others could not be told"]
    used = os.fsdecode(search.out)
    return [
        f"adds `{name}` in {path}, which may replace the one that existing code uses"
        for path, name, use in offers
        if re.search(use, used, re.MULTILINE)
    ]


def _offers(edit: Edit, test_paths: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each name, with how a use of it looks, in the syntax that git and Python share."""
    module = re.search(r"(?a)(?:^|/)(\w+)(?:/__init__)?\.(py|java|kt)$", edit.new.path)
    if not module or not (edit.is_new or module[1] == "conftest") or not may_be_test(edit.new.path, test_paths):
        return
    name = module[1]
    if name == "conftest":
        for fixture in sorted(_fixtures(edit.after) - _fixtures(edit.before)):
            yield fixture, rf"def .*[(, ]{fixture} *[,):]|^ +{fixture}(,|: .*,)$|fixture.*\(.{fixture}.\)"
    elif not _RUNS_BY_ITSELF.fullmatch(name):
        yield (
            name,
            rf"^ *(from|import) {name}([ .,]|$)" if module[2] == "py" else rf"(class|interface|enum) {name}[ <(]",
        )


def _fixtures(text: str) -> set[str]:
    return {found[1] or found[2] for found in _FIXTURE.finditer(text)}
