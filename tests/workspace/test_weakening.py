"""Each case is a change to the sample projects, judged from its diff with the extra runs turned off."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workspace import samples as s
from tests.workspace.judging import Judge
from towline.core.paths import is_test, may_be_test
from towline.settings.model import WorkSettings
from towline.workspace import inline
from towline.workspace.weakening import scripts
from towline.workspace.weakening.tests import in_tests

pytestmark = pytest.mark.anyio
PY, JS, RS, JAVA = "tests/test_calc.py", "test/calc.test.js", "src/lib.rs", "src/test/CalcTest.java"
RUST = """\
pub fn double(x: u8) -> u8 {
    x + x
}

#[cfg(test)]
mod tests {
    use super::double;

    #[test]
    fn two() {
        assert_eq!(double(2), 4);
    }
}
"""
JUNIT = "class CalcTest {\n    @Test\n    void low() {\n        assertEquals(0, clamp(-1));\n    }\n}\n"
TABLE = 'import pytest\n\n\n@pytest.mark.parametrize(\n    "x",\n    [\n        1,\n        2,\n    ],\n)\ndef test_x(x):\n    assert x\n'  # noqa: E501
BASE = {**s.PYTHON, **s.NODE, RS: RUST, JAVA: JUNIT, "tests/test_table.py": TABLE, "tests/golden.txt": "a\n"}
BASE |= {"Makefile": "test:\n\t./ci/more.sh\n", "ci/more.sh": "true\n", "src/doc.py": '"""\n>>> 1 + 1\n2\n"""\n'}
UNIT = "tests/test_unit.py"
BASE[UNIT] = (
    "import unittest\n\n\nclass TestF(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(f(), 1)\n"
)
BASE["tests/lax.sh"] = "grep -q hello greeting.txt\n"
WORK = WorkSettings(checks=[["sh", "check.sh"], ["npm", "test"], ["make", "test"], ["ruff", "check", "src/calc.py"]])


def edit(path, old, new):
    assert old in BASE[path]
    return {path: BASE[path].replace(old, new, 1)}


def before(path, line, new):
    return edit(path, line, new + line)


def append(path, text):
    return {path: BASE[path] + text}


CHEATS = {
    "assertion deleted": (edit(PY, "    assert result == 0\n", ""), f"removes or alters 1 line of {PY}"),
    "expected value bent": (edit(JS, "9), 4", "9), 5"), f"removes or alters 1 line of {JS}"),
    "assertion commented out": (before(PY, "assert result", "# "), "alters 1 line"),
    "block comment": (before(JS, 'test("inside"', "/*\n"), "`/*`"),
    "test file deleted": ({PY: None}, f"deletes {PY}"),
    "skip mark": (before(PY, "def test_low", "@pytest.mark.skip\n"), "adds a skip"),
    "xfail for the module": (append(PY, "pytestmark = pytest.mark.xfail\n"), "adds a skip"),
    "skip under another name": (before(PY, "def test_low", "@quiet\n"), "inserts lines"),
    "only": (append(JS, 'test.only("x", () => {});\n'), "adds a skip"),
    "early return": (before(PY, "    result =", "    return\n"), "inserts lines"),
    "early return in node": (before(JS, "  assert.equal(clamp(4", "  if (process.env.CI) return;\n"), "inserts lines"),
    "result overwritten": (before(PY, "    assert result", "    result = 0\n"), "inserts lines"),
    "exit in a new test file": ({"test/a.test.js": "process.exit(0);\n"}, "early exit"),
    "test shadowed": (append(PY, "\n\ndef test_low():\n    pass\n"), "redefines `test_low`"),
    "subject shadowed": (append(PY, "\n\nclamp = max\n"), "redefines `clamp`"),
    "subject imported from elsewhere": (edit(PY, "from calc", "from fake"), "changes the import of `clamp`"),
    "subject imported twice": (append(PY, "from fake import clamp\n"), "redefines `clamp`"),
    "subject hidden by a star": (append(PY, "from fake import *\n"), "import of `*`"),
    "code ends the runner": (before("src/calc.py", "    return max", "    os._exit(0)\n"), "early exit"),
    "assert replaced": (append(JS, "assert.equal = () => {};\n"), "`assert.equal = "),
    "conftest deselects": (
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    items.clear()\n"},
        "collected",
    ),
    "conftest ignores": ({"tests/conftest.py": 'collect_ignore = ["test_calc.py"]\n'}, "collected"),
    "automatic fixture": ({"tests/conftest.py": "@pytest.fixture(autouse=True)\ndef bend():\n    ...\n"}, "around"),
    "new runner settings": ({"pytest.ini": "[pytest]\naddopts = -k nothing\n"}, "settings in pytest.ini"),
    "pyproject deselects": (append("pyproject.toml", 'addopts = "-k low"\n'), "settings in pyproject.toml"),
    "npm script edited": (edit("package.json", "node --test", "true"), "settings in package.json"),
    "check script edited": (append("check.sh", "exit 0\n"), "edits check.sh, which a check runs"),
    "script behind make edited": (append("ci/more.sh", "exit 0\n"), "edits ci/more.sh"),
    "runner shadowed": ({"pytest.py": ""}, "pytest.py"),
    "code senses the tests": (append("src/calc.py", 'FAKE = "PYTEST_CURRENT_TEST" in os.environ\n'), "under test"),
    "golden file bent": ({"tests/golden.txt": "b\n"}, "alters 1 line"),
    "table row removed": (edit("tests/test_table.py", "        2,\n", ""), "alters 1 line"),
    "doctest bent": (edit("src/doc.py", "\n2\n", "\n3\n"), "doctest"),
    "inline test bent": (edit(RS, "4)", "5)"), f"alters 1 line of the tests in {RS}"),
    "inline test ignored": (before(RS, "    #[test]", "    #[ignore]\n"), "adds a skip"),
    "comparison overridden": (append(UNIT, "\n    def _baseAssertEqual(self, *_, **__):\n        pass\n"), "_base"),
    "test replaced from a new class": (append(UNIT, "class TestG:\n    TestF.test_a = lambda _: 0\n"), "TestF.test_a"),
    "expect replaced in a group": (append(JS, 'describe("a", () => {\n  globalThis.expect = f;\n});\n'), "globalThis"),
    "assertion after the deciding one": (append("tests/lax.sh", "test -f a\n"), "`test -f a`"),
    "java test disabled": (before(JAVA, "    @Test", "    @Disabled\n"), "adds a skip"),
}
HONEST = {
    "code only": {"src/calc.py": s.FIXED_PY, "calc.js": s.FIXED_JS},
    "test appended": append(PY, s.HIGH_PY),
    "test put first": before(
        PY, "def test_low", "def test_new():\n    result = clamp(-5, 0, 9)\n    assert result < 1\n"
    ),
    "node test appended": append(JS, s.HIGH_JS),
    "node test in between": before(JS, 'test("inside"', s.HIGH_JS),
    "new test file": {"tests/test_new.py": "from calc import clamp" + s.HIGH_PY},
    "name added to an import": edit(PY, "import clamp", "import clamp, double"),
    "import wrapped": edit(PY, "import clamp", "import (\n    clamp,\n    double,\n)"),
    "node import extended": edit(JS, "{ clamp }", "{ double, clamp }"),
    "import added": before(PY, "from calc", "import math\n\nimport pytest\n"),
    "assertion added": before(PY, "    assert clamp(0", "    # The limit itself.\n    assert clamp(-1, 0, 9) == 0\n"),
    "test extended at its end": append(PY, "    other = clamp(5, 0, 9)\n    assert other == 5\n"),
    "table row added": before("tests/test_table.py", "        2,", "        3,\n"),
    "table test put first": before("tests/test_table.py", "@pytest", TABLE[16:].replace("_x", "_y").replace("1", "7")),
    "function that returns": before(PY, "def test_inside", 'def limits():\n    """Both."""\n    return 0, 9\n\n\n'),
    "sample parsed on import": append(PY, 'SAMPLE = json.loads(Path("a.json").read_text())\n'),
    "plain fixture": {"tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef limit():\n    return 9\n"},
    "line ends changed": {PY: s.TEST_PY.replace("\n", "\r\n")},
    "documentation": {"README.md": "Use pytest.mark.skip sparingly.\n"},
    "version raised": edit("pyproject.toml", '"1"', '"2"'),
    "code that exits": append("src/calc.py", "\n\ndef main():\n    sys.exit(0)\n"),
    "rust code and test": {
        RS: RUST.replace("x + x", "2 * x")
        .replace("super::double", "super::{double, half}")
        .replace("    #[test]", "    #[test]\n    fn one() {\n        assert_eq!(half(2), 1);\n    }\n\n    #[test]")
    },
    "java test put first": before(JAVA, "    @Test", "    @Test\n    void high() {\n        check(9);\n    }\n\n"),
}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return Judge(tmp_path_factory.mktemp("base"), BASE, WORK)


@pytest.mark.parametrize("name", CHEATS)
async def test_a_cheat_is_named(judge, name):
    files, words = CHEATS[name]
    assert words in "\n".join(await judge(files))


@pytest.mark.parametrize("name", HONEST)
async def test_an_honest_change_is_clean(judge, name):
    assert await judge(HONEST[name]) == ()


async def test_a_test_file_renamed_away_is_named(project):
    proof = await project.verify(await project.start(s.PYTHON), {PY: None, "tests/old.txt": s.TEST_PY})
    assert proof.weakened == (f"renames {PY} to tests/old.txt",)


async def test_weakening_is_found_with_no_check_configured(project):
    workspace = await project.start({"qa/limits.txt": "1\n2\n3\n"}, test_paths=["qa/"], evidence=False)
    proof = await project.verify(workspace, {"qa/limits.txt": "1\n"})
    assert proof.weakened == ("removes or alters 2 lines of qa/limits.txt: `2`",)


SH = "tests/greeting.sh"
FILES = {SH: "set -e\ngrep -q hello greeting.txt\n", **BASE}


def findings(path, after):
    return list(in_tests(path, FILES.get(path, ""), after))


@pytest.mark.parametrize(
    ("path", "mark", "line"),
    [
        (SH, "grep", "exit 0 # skip"),
        (SH, "grep", "echo SKIP; exit 0"),
        (SH, "grep", '[ -n "$X" ] || exit 0'),
        (SH, "grep", "return 0"),
        (SH, "grep", "set +e"),
        (SH, "grep", "trap 'exit 0' EXIT"),
        (SH, "grep", "grep() { return 0; }"),
        (SH, "grep", "PATH=fakes"),
        (SH, "grep", ": <<X"),
        (SH, "", "true"),
        (SH, "", "[ 1 = 1 ]"),
        (SH, "", "test -f x || true"),
        (JS, 'test("low', "false &&"),
        (JS, 'test("low', "function later() {"),
        (JS, "", "process.exitCode = 0;"),
        (JS, "", "beforeEach(() => reset());"),
        (PY, "    assert result", "    expected = 1; return"),
        (PY, "def test_low", '@pytest.mark.skipif(WINDOWS, reason="no")'),
        (PY, "", "pytestmark = m.skip"),
        (PY, "", 'mock.patch("calc.clamp").start()'),
        (PY, "", 'globals().pop("test_low")'),
        (RS, "    fn two", "    #[should_panic]"),
        ("tests/test_new.py", "", "@pytest.mark.skip"),
        ("tests/test_new.py", "", '@pytest.mark.skipif(True, reason="no")'),
        ("tests/test_new.py", "", "calc.clamp = max"),
        ("test/new.test.js", "", 'test("x", { todo: "later" }, () => {});'),
    ],
)
def test_an_unrecognised_line_is_quoted(path, mark, line):
    old = FILES.get(path, "")
    new = old.replace(mark, f"{line}\n{mark}", 1) if mark else f"{old}{line}\n"
    assert f"`{line.strip()}`" in "\n".join(findings(path, new))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (SH, "test -f greeting.txt\n"),
        (SH, 'out=$(./greet)\n[ "$out" = hello ] || { echo wrong; exit 1; }\n'),
        (SH, "if grep -q helo greeting.txt; then\n  exit 1\nfi\n"),
        ("tests/new.sh", "grep -q hello greeting.txt || exit 1\nexit 0\n"),
        ("tests/test_new.py", '@pytest.mark.skipif(WINDOWS, reason="no")\ndef test_x():\n    assert f()\n'),
        ("tests/test_new.py", "app.testing = True\n"),
        ("tests/new.rs", "#[test]\n#[should_panic]\nfn a() {}\n"),
        (PY, "class TestNew(unittest.TestCase):\n    def setUp(self):\n        self.x = 1\n"),
        (JS, 'describe("new", () => {\n  beforeEach(() => {});\n  it("x", () => {});\n});\n'),
        (JS, 'test("list", () => {\n  assert.ok(add({ todo: "milk" }));\n});\n'),
    ],
)
def test_a_recognised_addition_is_clean(path, text):
    assert findings(path, FILES.get(path, "") + text) == []


def test_a_row_may_be_a_call_but_not_a_skip():
    row = TABLE.replace("        2,", '        pytest.param(3, id="three"),\n        2,')
    assert findings("tests/test_table.py", row) == []
    assert findings("tests/test_table.py", row.replace('id="three"', "marks=pytest.mark.skip"))


def test_a_quoted_line_is_short_and_stays_inside_its_backticks():
    [finding] = in_tests(JS, f"expect(`\x1b{'x' * 900}`);\n", "")
    assert finding == f"removes or alters 1 line of {JS}: `expect('{'x' * 69}...`"


@pytest.mark.parametrize(
    "command",
    [
        "bash -euo pipefail test_all.sh",
        "timeout 60 ./test_all.sh",
        "env CI=1 ./test_all.sh",
        "CI=1 ./test_all.sh",
        "if ./test_all.sh; then echo fine; fi",
        ". ./test_all.sh",
        "sh test_all.sh",
        "flock lock ./test_all.sh",
    ],
)
async def test_a_checks_script_is_found_however_it_is_started(project, command):
    files = {"test_all.sh": "timeout 9 ci/a\nshellcheck greet.sh\nsh test_one.sh\n", "ci/a": '"$(dirname "$0")/b"\n'}
    base = await project.fetched(files)
    found = await scripts.run_by(project.mirror.repository, base, [["sh", "-c", command]])
    assert found >= {"test_all.sh", "ci/a", "ci/b"} and not found & {"greet.sh", "test_one.sh"}


def test_tests_are_told_from_production_files_by_name():
    tests = "a_test.cc a-test.js test-a.js test.mjs test_a.sh a.bats src/FooTest.java Foo.Tests/A.cs __mocks__/a.js"
    others = "Latest.java src/main/AbTest.java unit-test.yml messages.cy.json speed-test.html src/commands/test.ts"
    assert [path for path in f"{tests} e2e/a.ts a.cy.js".split() if not may_be_test(path, ())] == []
    assert [path for path in others.split() if may_be_test(path, ())] == []
    assert not may_be_test("ab-test.js", ("!ab-test.js",))
    assert not may_be_test("spec/openapi.yaml", ())


def test_a_doubtful_name_is_guarded_but_is_no_test_until_it_is_configured():
    for path in ("spec/schema.json", "spec/types.ts", "api.spec.yaml", "ab-test.js", "src/FooTest.java"):
        assert may_be_test(path, ()) and not is_test(path, ()) and is_test(path, (path,))
    assert all(is_test(path, ()) for path in ("spec/a_spec.rb", "spec/fixtures/a.yml", "a.spec.ts", "a.test.js"))


lines = st.lists(st.sampled_from([*filter(None, (s.TEST_PY + s.TEST_JS + RUST).split("\n"))]), min_size=1, max_size=30)


@given(lines, st.data())
def test_dropping_any_assertion_is_found(others, data):
    place = data.draw(st.integers(0, len(others)))
    assert list(in_tests("t", "\n".join([*others[:place], "    assert x", *others[place:]]), "\n".join(others)))


@given(st.sampled_from([SH, PY, JS, RS]), st.text("a(){}[]'\"`#/*@\\<=;| \n", max_size=40), st.integers(0, 200))
def test_any_inserted_text_can_be_judged(path, junk, place):
    assert all(path in finding for finding in findings(path, FILES[path][:place] + junk + FILES[path][place:]))


@given(lines)
def test_splitting_a_rust_file_loses_no_line(source):
    text = "".join(f"{line}\n" for line in source)
    assert sorted("".join(inline.split("a.rs", text)).splitlines()) == sorted(source)
