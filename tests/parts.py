"""Finds the real programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(__file__).parent.parent / ".tools"
PATH = os.pathsep.join([str(TOOLS / "node_modules" / ".bin"), os.environ["PATH"], str(TOOLS / "bin")])


def need(program, remedy="run scripts/test once"):
    """The program's path. Without it the test fails in CI and is skipped elsewhere."""
    if found := shutil.which(program, path=PATH):
        return found
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"{program} is missing: {remedy}")
