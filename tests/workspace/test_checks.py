import asyncio

import pytest

from tests.workspace.project import BRANCH, Project, git, sh, write
from towline.sandbox import Sandbox
from towline.settings.model import SandboxSettings
from towline.text import secrets
from towline.workspace import products
from towline.workspace.runs import EXCERPT_CHARACTERS

pytestmark = pytest.mark.anyio
INSTALL = sh("mkdir -p env made && cp package.json env/ && pwd > env/home && echo x > made/stamp && echo y >> a")
FILES = {"a": "1\n", "package.json": "{}", ".gitignore": "env/\n*.local\n"}


async def results(project, workspace, files):
    return [check.result for check in (await project.verify(workspace, files)).checks]


async def test_set_up_runs_once_until_a_manifest_changes_and_leaves_no_litter(project):
    workspace = await project.start(FILES, setup=[INSTALL], checks=[sh("cmp package.json env/package.json")])
    assert await project.workspace(setup=[INSTALL]).set_up() is None
    assert git(workspace.tree, "status", "-s") == ""
    proof = await project.verify(workspace, {"made/by_the_agent": "1"})
    assert ([change.path for change in proof.changes], project.runs("mkdir")) == (["made/by_the_agent"], 1)
    assert await results(project, workspace, {"package.json": '{"name": "x"}'}) == ["passed"]
    assert (workspace.tree / "env/package.json").read_text() == '{"name": "x"}'


async def test_a_failed_set_up_is_reported_and_not_remembered(project):
    await project.start({"a": "1"})
    workspace = project.workspace(setup=[sh("touch litter; echo no such package; exit 3")])
    for _ in range(2):
        assert (await workspace.set_up()).output == "no such package\nThe command exited with 3."
    assert not await workspace.has_unpushed_work()


async def test_an_interrupted_set_up_leaves_nothing_in_the_commit(project, monkeypatch):
    async def cancelled(*_):
        raise asyncio.CancelledError

    await project.start(FILES)
    workspace = project.workspace(setup=[INSTALL])
    write(workspace.tree, {"work": "1"})
    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(products, "litter", cancelled)
        await workspace.set_up()
    assert [change.path for change in (await project.verify(workspace, {})).changes] == ["work"]


async def test_checks_see_the_commit_and_nothing_else_that_the_agent_left(project):
    check = sh('test "$CI" = true -a ! -e x.local && grep -q x made/stamp && git diff --quiet HEAD && touch report')
    workspace = await project.start(FILES, setup=[INSTALL], checks=[check], evidence=False)
    assert await results(project, workspace, {"a": "2", "x.local": "", "made/stamp": "bent"}) == ["passed"]
    assert not (workspace.tree / "report").exists()


@pytest.mark.parametrize("confined", [True, False])
async def test_a_copy_finds_its_installation_where_it_was_made(tmp_path, sandbox, confined):
    project = Project(tmp_path, sandbox if confined else Sandbox(SandboxSettings(enabled=False)))
    workspace = await project.start(FILES, setup=[INSTALL], checks=[sh('test "$(cat env/home)" = "$(pwd)"')])
    assert await results(project, workspace, {"README.md": "x"}) == ["passed"]
    async with workspace.copy(project.base, set_up=True) as tree:
        (tree / "env/home").write_text("altered")
    assert (workspace.tree / "env/home").read_text() != "altered"
    assert project.runs("mkdir") == (1 if confined else 3)


async def test_a_copy_without_a_workspace_runs_set_up_itself(project):
    commit = await project.fetched(FILES)
    workspace = project.workspace(setup=[INSTALL])
    async with workspace.copy(commit, set_up=True) as tree:
        assert (tree / "env/home").exists() and git(tree, "rev-parse", "HEAD") == commit
    assert not workspace.exists


async def test_the_formatter_runs_before_the_snapshot_whatever_its_exit_code(project):
    workspace = await project.start({"a": "1"}, format=[sh("sed -i s/ugly/neat/ a; touch a.bak; exit 1")])
    proof = await project.verify(workspace, {"a": "ugly"})
    assert (project.ask("show", f"{proof.commit}:a"), len(proof.changes)) == ("neat", 1)
    assert await project.verify(workspace, {}) == proof


async def test_a_check_that_changes_tracked_files_has_not_passed(project):
    workspace = await project.start({"a": "1"}, checks=[sh("sed -i s/ugly/neat/ a"), sh("grep -q ugly a")])
    proof = await project.verify(workspace, {"a": "ugly"})
    assert [check.result for check in proof.checks] == ["failed", "passed"]
    assert proof.checks[0].output.endswith("has not passed: a") and proof.evidence is None


async def test_a_check_that_passes_the_second_time_is_flaky(project):
    workspace = await project.start({"a": "1"}, checks=[sh("test -e seen || { touch seen; exit 1; }")], evidence=False)
    assert await results(project, workspace, {"a": "2"}) == ["flaky"]


async def test_only_the_same_failure_is_the_bases_and_the_base_is_tried_once(project):
    checks = [sh("cat problems; echo took $$ ms; exit 1"), ["false"]]
    workspace = await project.start({"problems": "error: old\n"}, checks=checks)
    assert await results(project, workspace, {"a": "1"}) == ["fails_on_base", "fails_on_base"]
    other = project.workspace("2", checks=checks)
    await other.create(project.base, BRANCH)
    assert await results(project, other, {"problems": "error: old\nerror: new\n"}) == ["failed", "fails_on_base"]
    assert project.runs("[the base, ") == 4  # each failure is run twice


async def test_a_check_that_runs_too_long_is_ended_and_not_repeated(project):
    workspace = await project.start({"a": "1"}, checks=[["sleep", "100"]], timeout_seconds=0.2)
    assert (await results(project, workspace, {"a": "2"}), project.runs()) == (["failed"], 1)


async def test_a_huge_log_is_scrubbed_and_cut_to_the_useful_part(project):
    secrets.remember("zz-dummy-key-4471")
    noise = f"yes {'x' * 200} | head -c 100000000"
    check = sh(f"test -e new || exit 0; echo 'Error: at the start'; {noise}; printf '%0390d' 0; cat key; exit 1")
    workspace = await project.start({"key": "zz-dummy-key-4471"}, checks=[check])
    output = (await project.verify(workspace, {"new": "1"})).checks[0].output
    assert output.startswith("Error: at the start") and output.endswith("exited with 1.")
    assert len(output) < 2 * EXCERPT_CHARACTERS and "zz-d" not in output + "".join(project.log)
