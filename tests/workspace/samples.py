"""Two small projects with the same bug: `clamp` ignores its upper limit."""

import shutil
import sys
import sysconfig

from tests.workspace.project import sh

BUGGY_PY = "def clamp(x, low, high):\n    return max(x, low)\n\n\ndef double(x):\n    return 2 * x\n"
FIXED_PY = BUGGY_PY.replace("max(x, low)", "min(max(x, low), high)")
TEST_PY = """\
from calc import clamp


def test_low():
    result = clamp(-5, 0, 9)
    assert result == 0
    assert clamp(0, 0, 9) == 0


def test_inside():
    assert clamp(4, 0, 9) == 4
"""
HIGH_PY = "\n\ndef test_high():\n    assert clamp(12, 0, 9) == 9\n"
PYPROJECT = '[project]\nname = "calc"\nversion = "1"\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'
# An editable install as pip makes it, by a .pth file with an absolute path, but without the network.
INSTALL = f"""\
import os, pathlib, venv
venv.create(".venv", symlinks=True)
site = next(pathlib.Path(".venv").glob("lib/*/site-packages"))
(site / "calc.pth").write_text(os.path.abspath("src") + "\\n" + {sysconfig.get_path("purelib")!r})
"""
PYTHON = {
    "src/calc.py": BUGGY_PY,
    "tests/test_calc.py": TEST_PY,
    "pyproject.toml": PYPROJECT,
    "check.sh": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 .venv/bin/python -m pytest -q --junitxml=report.xml\n",
}
PYTHON_WORK = {"setup": [[sys.executable, "-c", INSTALL]], "checks": [["sh", "check.sh"]]}

BUGGY_JS = "export const clamp = (x, low, high) => Math.max(x, low);\nexport const double = (x) => 2 * x;\n"
FIXED_JS = BUGGY_JS.replace("Math.max(x, low)", "Math.min(Math.max(x, low), high)")
TEST_JS = """\
import assert from "node:assert";
import { test } from "node:test";
import { clamp } from "../calc.js";

test("low", () => {
  assert.equal(clamp(-5, 0, 9), 0);
});

test("inside", () => {
  assert.equal(clamp(4, 0, 9), 4);
});
"""
HIGH_JS = '\ntest("high", () => {\n  assert.equal(clamp(12, 0, 9), 9);\n});\n'
PACKAGE = '{"type": "module", "scripts": {"test": "node --test"}}'
NODE = {"calc.js": BUGGY_JS, "test/calc.test.js": TEST_JS, "package.json": PACKAGE}
NODE_WORK = {"checks": [[shutil.which("node") or "node", "--test"]]}
REPORTERS = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination"
NODE_JUNIT_WORK = {"checks": [sh(f"node --test {REPORTERS}=report.xml")]}
