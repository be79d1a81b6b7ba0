"""What Towline itself measured on one commit."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class FileChange:
    path: str
    added: int = 0
    deleted: int = 0
    old_path: str | None = None
    """The name before a rename."""
    special: Literal["binary", "symlink", "submodule"] | None = None


@dataclass(frozen=True)
class CheckRun:
    """One of `work.checks`, run by Towline in the sandbox."""

    command: str
    result: Literal["passed", "failed", "flaky", "fails_on_base"]
    """`flaky`: failed, then passed on the same commit. `fails_on_base`: the base fails it in the same way."""
    seconds: float = 0
    output: str = ""
    """The useful part, scrubbed and short. Empty when it passed."""


@dataclass(frozen=True)
class Trial:
    """The checks, run on one mixture of old and new tests and code."""

    result: Literal["passed", "failed", "cannot_load", "unknown", "skipped"]
    """`cannot_load`: the tests failed only because they could not be imported or compiled."""
    seconds: float = 0
    note: str = ""
    """Why it was skipped or could not tell, in a few words."""


@dataclass(frozen=True)
class Evidence:
    new_tests_on_old_code: Trial
    old_tests_on_new_code: Trial
    old_tests_on_old_code: Trial
    fixed_tests: tuple[str, ...] = ()
    """Failed on the old code and pass on the new, by JUnit XML."""


@dataclass(frozen=True)
class Proof:
    commit: str
    base_commit: str
    """Where the commit's history leaves the base branch."""
    changes: tuple[FileChange, ...]
    """Against `base_commit`."""
    checks: tuple[CheckRun, ...] = ()
    evidence: Evidence | None = None
    """None where it is turned off, no check is configured, or a check failed."""
    weakened: tuple[str, ...] = ()
    """Each way in which the change weakens existing tests or the checks, such as "removes 2 lines of tests/a.py"."""
    new_ci_paths: tuple[str, ...] = ()
    """CI definitions that differ from both the base and the remote branch, and so have not run there yet."""
