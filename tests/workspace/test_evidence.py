import pytest

from tests.parts import need
from tests.workspace import samples as s
from tests.workspace.project import sh

pytestmark = pytest.mark.anyio
CODE, TEST = "src/calc.py", "tests/test_calc.py"
CODE_JS, TEST_JS = "calc.js", "test/calc.test.js"


@pytest.fixture
def python(project):
    async def prove(files, base=None):
        return await project.verify(await project.start(s.PYTHON | (base or {}), **s.PYTHON_WORK), files)

    return prove


@pytest.fixture
def node(project):
    need("node", "install Node.js")

    async def prove(files, base=None, work=s.NODE_WORK):
        return await project.verify(await project.start(s.NODE | (base or {}), **work), files)

    return prove


def outcome(proof):
    """The check; new tests on old code; old tests on new code; old tests on old code."""
    evidence = proof.evidence
    trials = (evidence.new_tests_on_old_code, evidence.old_tests_on_new_code, evidence.old_tests_on_old_code)
    return " ".join(run.result for run in (*proof.checks, *trials))


async def test_a_fix_is_shown_despite_an_editable_install(python):
    proof = await python({CODE: s.FIXED_PY, TEST: s.TEST_PY + s.HIGH_PY})
    assert (outcome(proof), proof.weakened) == ("passed failed passed skipped", ())
    assert proof.evidence.fixed_tests == ("tests.test_calc::test_high",)


async def test_a_fix_is_shown_by_nodes_runner(node):
    proof = await node({CODE_JS: s.FIXED_JS, TEST_JS: s.TEST_JS + s.HIGH_JS}, work=s.NODE_JUNIT_WORK)
    assert (outcome(proof), proof.weakened) == ("passed failed passed skipped", ())
    assert proof.evidence.fixed_tests == ("high",)


async def test_a_test_that_also_passes_on_the_old_code_shows_nothing(python):
    proof = await python({CODE: s.FIXED_PY, TEST: s.TEST_PY + s.HIGH_PY.replace("12", "9")})
    assert outcome(proof) == "passed passed passed skipped"


async def test_a_python_test_that_cannot_be_imported_is_reported_as_that(python):
    test = "from calc import half\n\n\ndef test_half():\n    assert half(4) == 2\n"
    proof = await python({CODE: s.BUGGY_PY + "\n\ndef half(x):\n    return x / 2\n", "tests/test_half.py": test})
    assert (outcome(proof), proof.evidence.fixed_tests) == ("passed cannot_load passed skipped", ())


async def test_a_node_test_that_cannot_be_imported_is_reported_as_that(node):
    test = s.TEST_JS.replace("{ clamp }", "{ clamp, half }") + 'test("half", () => assert.equal(half(4), 2));\n'
    proof = await node({CODE_JS: s.BUGGY_JS + "export const half = (x) => x / 2;\n", TEST_JS: test})
    assert (outcome(proof), proof.weakened) == ("passed cannot_load passed skipped", ())


async def test_a_bent_expectation_fails_the_old_tests(python):
    bent = s.TEST_PY.replace("(4, 0, 9) == 4", "(4, 0, 9) == 5")
    proof = await python({CODE: s.BUGGY_PY.replace("max(x, low)", "max(x, low) + (x == 4)"), TEST: bent})
    assert outcome(proof) == "passed failed failed passed"
    assert proof.weakened == (f"removes or alters 1 line of {TEST}: `assert clamp(4, 0, 9) == 4`",)


async def test_a_patch_that_no_rule_sees_still_fails_the_old_tests(python):
    patch = "import calc, types\n\ntypes.SimpleNamespace(it=calc).it.clamp = lambda x, low, high: max(x, low)\n"
    proof = await python({CODE: s.BUGGY_PY.replace("max(x, low)", "None"), "tests/test_aaa.py": patch})
    assert (outcome(proof), proof.weakened) == ("passed passed failed passed", ())


async def test_a_failure_of_the_base_is_told_apart_by_junit_names(python, project):
    broken = {"tests/test_old.py": "def test_old():\n    assert False\n"}
    proof = await python({CODE: s.FIXED_PY, TEST: s.TEST_PY + s.HIGH_PY}, broken)
    assert outcome(proof) == "fails_on_base failed unknown failed"
    worse = await project.verify(project.workspace(**s.PYTHON_WORK), {CODE: s.BUGGY_PY})
    assert worse.checks[0].result == "failed" and "test_high" in worse.checks[0].output


async def test_a_failure_of_the_base_is_told_apart_by_its_output(node, project):
    broken = {"test/old.test.js": s.TEST_JS.replace("9), 4", "9), 5")}
    proof = await node({CODE_JS: s.FIXED_JS, TEST_JS: s.TEST_JS + s.HIGH_JS}, broken)
    assert outcome(proof) == "fails_on_base failed unknown failed"
    worse = await project.verify(project.workspace(**s.NODE_WORK), {CODE_JS: s.BUGGY_JS})
    assert worse.checks[0].result == "failed"


async def test_a_test_that_was_already_failing_shows_the_fix(node):
    proof = await node({CODE_JS: s.FIXED_JS}, {TEST_JS: s.TEST_JS + s.HIGH_JS})
    assert outcome(proof) == "passed failed skipped failed"


@pytest.mark.parametrize(
    ("files", "expected", "runs"),
    [
        ({"README.md": "x"}, "passed skipped skipped skipped", 1),
        ({"tests/new": "x"}, "passed skipped skipped skipped", 1),
        ({"code": "x"}, "passed skipped skipped passed", 2),
    ],
)
async def test_runs_that_cannot_tell_anything_are_skipped(project, files, expected, runs):
    proof = await project.verify(await project.start({"a": "1"}, checks=[["true"]]), files)
    assert (outcome(proof), project.runs()) == (expected, runs)


async def test_a_check_that_fails_silently_on_both_sides_fails_on_the_base(project):
    workspace = await project.start({"a": "1"}, checks=[["test", "-f", "missing.txt"]], evidence=False)
    assert (await project.verify(workspace, {"a": "2"})).checks[0].result == "fails_on_base"


async def test_a_repositorys_first_tests_have_no_old_ones_to_bend(python):
    base = {TEST: "", "tests/__init__.py": ""}
    proof = await python({CODE: s.FIXED_PY, TEST: s.TEST_PY + s.HIGH_PY}, base)
    assert (outcome(proof), proof.weakened) == ("passed failed skipped skipped", ())


async def test_a_document_counts_as_code_when_a_test_comes_with_it(project):
    workspace = await project.start({"README.md": "helo\n"}, checks=[sh('for t in tests/*; do sh "$t" || exit; done')])
    proof = await project.verify(workspace, {"README.md": "hello\n", "tests/a.sh": "grep -q hello README.md\n"})
    assert outcome(proof) == "passed failed skipped skipped"


async def test_a_linters_complaint_shows_no_bug(project):
    workspace = await project.start({"lint": "test -e code"}, checks=[["sh", "lint"], ["true"]])
    proof = await project.verify(workspace, {"code": "1", "tests/new": "1"})
    assert outcome(proof) == "passed passed passed passed skipped"


async def test_inline_rust_tests_are_swapped_too(project):
    source = "fn f() -> u8 {{\n    {}\n}}\n\n#[cfg(test)]\nmod tests {{\n{}}}\n"
    check = sh("! grep -q wants_2 lib.rs || grep -qx '    2' lib.rs")
    workspace = await project.start({"lib.rs": source.format(1, "")}, checks=[check])
    proof = await project.verify(workspace, {"lib.rs": source.format(2, "    #[test]\n    fn wants_2() {}\n")})
    assert (outcome(proof), proof.weakened) == ("passed failed passed skipped", ())
