from dataclasses import replace

import pytest

from tests.core.case import BOT, EVIDENCE, GREEN, MAINTAINER, PROOF, STRANGER, A, eligible, reviewing
from towline.core.effects import Summon
from towline.core.facts import BranchRules, Label
from towline.core.proof import CheckRun, FileChange, Trial
from towline.core.steps import Merge


def objections(case):
    case.approve()
    assert case.merges == (not case.ticket.gate.objections)
    return list(case.ticket.gate.objections)


def changing(*changes, **options):
    return eligible(replace(PROOF, changes=changes), **options)


def test_a_small_reviewed_green_change_of_a_safe_kind_merges_with_nobody_asked():
    case = eligible().approve()
    assert (case.step, case.sent) == (Merge(A, "squash"), [])


@pytest.mark.parametrize(
    "changes",
    [
        [FileChange("src/io.py", 100, 200)],
        [FileChange(f"src/{n}.py", 1) for n in range(5)],
        [FileChange("tests/test_io.py", 600)],
        [FileChange("src/test/java/IoTest.java", 300), FileChange("web/io.test.ts", 300)],
    ],
)
def test_a_change_right_at_a_limit_passes(changes):
    assert objections(changing(*changes)) == []


@pytest.mark.parametrize(
    ("changes", "objection"),
    [
        ([FileChange("src/io.py", 101)], "adds 101 lines; up to 100"),
        ([FileChange("src/io.py", 0, 201)], "deletes 201 lines; up to 200"),
        ([FileChange(f"src/{n}.py", 1) for n in range(6)], "changes 6 files; up to 5"),
        ([FileChange("tests/test_io.py", 601)], "adds 601 lines; up to 600"),
        ([FileChange("tests/test_io.py", 200), FileChange("src/io.py", 1)], "adds 201 lines; up to 100"),
        ([FileChange("spec/openapi.yaml", 101)], "adds 101 lines; up to 100"),
        ([FileChange("api.spec.yaml", 101)], "adds 101 lines; up to 100"),
        ([FileChange("ab-test.js", 101)], "adds 101 lines; up to 100"),
        ([FileChange("tests/io.py", 101, old_path="src/io.py")], "adds 101 lines; up to 100"),
    ],
)
def test_one_past_a_limit_is_named(changes, objection):
    assert objections(changing(*changes)) == [f"it {objection} may merge unattended"]


def test_the_limits_are_settings():
    assert objections(changing(FileChange("src/io.py", 101), merge={"max_lines": 101})) == []
    assert objections(changing(FileChange("qa/io.py", 600), work={"test_paths": ["qa/"]})) == []


@pytest.mark.parametrize(
    "path",
    [
        *(".github/workflows/ci.yml", "towline.toml", ".github/CODEOWNERS", "web/package.json", "uv.lock", "go.sum"),
        *("AGENTS.md", "docs/agents.md", ".opencode/agent/a.md", "requirements-dev.txt", "infra/main.tf"),
    ],
)
def test_a_protected_path_counts_under_its_old_or_new_name(path):
    for change in (FileChange(path, 1), FileChange("notes.txt", old_path=path)):
        case = changing(change, merge={"protected": ["infra/", "!uv.lock"]})
        assert objections(case) == [f"it touches the protected path `{path}`"]


@pytest.mark.parametrize(
    ("command", "path", "is_held"),
    [
        (["./agent.sh"], "agent.sh", True),
        (["sh", "-c", "python 'tools/agent.py' --fast"], "tools/judge.py", True),
        (["python", "/workspace/agent.py"], "agent.py", True),
        (["sh", "-c", "python $PWD/tools/agent.py"], "tools/agent.py", True),
        (["python", "-m", "tools.agent"], "tools/agent.py", True),
        (["python", "-m", "agent"], "agent/judge.py", True),
        (["sh", "-c", "cd tools && python3 review.py"], "tools/review.py", True),
        (["python3", "-u", "tools"], "tools/__main__.py", True),
        (["node", "./tools/"], "tools/index.js", True),
        (["python3", "review.py"], "json.py", True),
        (["python3", "-m", "installed"], "json/__init__.py", True),
        (["python3", "-c", "import installed"], "installed.py", True),
        (["./agent.sh"], "library.sh", True),
        (["/usr/bin/make", "review"], "Makefile", True),
        (["python3", "review.py"], "src/widgets/parts.py", False),
        (["python3", "/opt/review.py"], "json.py", False),
        (["agent", "-p", "Check the notes"], "notes/a.txt", False),
        (["./agent.sh"], "notes.txt", False),
        (["/opt/tools/agent.py"], "tools/agent.py", False),
    ],
)
def test_a_change_cannot_rewrite_the_agent_that_reviews_it(command, path, is_held):
    case = changing(FileChange(path, 1), agent={"driver": "command", "command": command})
    assert objections(case) == [f"it touches `{path}`, which the reviewing agent's command may run"] * is_held


@pytest.mark.parametrize("special", ["binary", "symlink", "submodule"])
def test_what_cannot_be_read_as_a_diff_needs_a_person(special):
    assert objections(changing(FileChange("lib", special=special))) == [f"it changes the {special} `lib`"]


UNPROVEN = [
    ({"weakened": ("adds a skip to tests/a.py",)}, "it adds a skip to tests/a.py"),
    ({"checks": (CheckRun("mypy", "fails_on_base"),)}, "`mypy` fails, as it does on the base"),
    *(
        ({"evidence": replace(EVIDENCE, old_tests_on_new_code=Trial(result))}, "the old tests were not shown to pass")
        for result in ("failed", "cannot_load", "unknown")
    ),
]


@pytest.mark.parametrize(("flaw", "objection"), UNPROVEN)
def test_weak_evidence_needs_a_person_even_with_the_label(flaw, objection):
    [found] = objections(eligible(replace(PROOF, **flaw)).label("auto-merge"))
    assert found.startswith(objection)


@pytest.mark.parametrize(
    ("kind", "path", "result", "passes"),
    [
        ("bug", "src/io.py", "failed", True),
        ("bug", "src/io.py", "cannot_load", False),
        ("bug", "src/io.py", "unknown", False),
        ("bug", "README.md", "skipped", True),
        ("chore", "src/io.py", "passed", True),
    ],
)
def test_only_a_bug_fix_in_code_must_be_demonstrated(kind, path, result, passes):
    evidence = replace(EVIDENCE, new_tests_on_old_code=Trial(result))
    case = eligible(replace(PROOF, changes=(FileChange(path, 1),), evidence=evidence), kind)
    assert objections(case) == ([] if passes else ["the fix is not demonstrated: no test fails on the old code"])


def test_another_kind_goes_to_the_person_who_asked():
    case = eligible(kind="feature").approve()
    assert (case.state, case.ticket.reason) == (("human_review", "waiting"), "Waiting for approval of aaaaaaa")
    assert [summon.login for summon in case.errands(Summon)] == [MAINTAINER.login]
    assert case.look().sent == []


@pytest.mark.parametrize(("by", "merges"), [(MAINTAINER, True), (STRANGER, False), (BOT, False), (None, False)])
@pytest.mark.parametrize("name", ["auto-merge", "kind/chore"])
def test_a_label_counts_only_from_a_trusted_person(name, by, merges):
    assert reviewing(merge={"auto_kinds": ["chore"]}).label(name, by).approve().merges == merges


def test_the_label_works_on_the_pull_request_too():
    assert reviewing().alter_pull(labels=(Label("auto-merge", MAINTAINER),)).approve().merges


def test_a_strangers_issue_needs_the_label_whatever_its_kind():
    assert objections(eligible(author=STRANGER)) == ["the issue's author is not trusted"]
    assert objections(eligible(author=STRANGER).label("auto-merge")) == []


def test_a_second_kind_that_is_not_safe_closes_the_gate():
    assert not eligible().label("kind/feature").approve().merges


def test_no_auto_from_anyone_outranks_auto_merge():
    assert objections(eligible().label("auto-merge").label("no-auto", STRANGER)) == ["it has the `no-auto` label"]


@pytest.mark.parametrize("checks", [(), (replace(GREEN, state="skipped"),)])
def test_the_gate_needs_one_real_success(checks):
    case = eligible(merge={"required_checks": []}).look(checks=checks).approve().wait(60)
    assert (case.state, case.ticket.gate.objections) == (
        ("human_review", "waiting"),
        ("no CI check has run and passed",),
    )


def test_a_rule_that_asks_for_approval_closes_the_gate():
    case = eligible().look(rules=BranchRules(required_approvals=1))
    assert objections(case) == ["the branch's rules require a person's approval"]


def test_every_objection_is_named_at_once():
    case = changing(FileChange("uv.lock", 500), FileChange("logo.png", special="binary")).label("no-auto").approve()
    [summon] = case.errands(Summon)
    assert summon.notice.items == case.ticket.gate.objections
    assert len(summon.notice.items) == 4


def test_a_person_can_approve_what_the_gate_refused():
    assert changing(FileChange("uv.lock", 500)).approve().say("/merge").merges
