import os
import shutil
import subprocess

import pytest

from tests.parts import need
from tests.workspace.project import AUTHOR, BRANCH, git, sh, write
from towline.core.proof import FileChange
from towline.errors import BadSetup, Refusal
from towline.text import secrets
from towline.workspace import checkout

pytestmark = pytest.mark.anyio
SECRET = "zz-dummy-key-4471"
CI = ".github/workflows/ci.yml"


async def test_the_agents_work_and_commits_become_one_commit_on_the_remote(project):
    workspace = await project.start({"a": "1\n", "old": "same\n" * 9, "gone": "x\n"}, sign_off=True)
    assert git(workspace.tree, "status", "-sb") == f"## {BRANCH}"
    write(workspace.tree, {"a": "2\n3\n"})
    git(workspace.tree, "commit", "-qam", "The agent's own")
    (workspace.tree / "link").symlink_to("a")
    files = {"old": None, "new": "same\n" * 9, "gone": None, "bin": b"\0", "__pycache__/a.pyc": "x"}
    proof = await project.verify(workspace, files)
    assert proof.changes == (
        FileChange("a", 2, 1),
        FileChange("bin", special="binary"),
        FileChange("gone", 0, 1),
        FileChange("link", 1, special="symlink"),
        FileChange("new", old_path="old"),
    )
    assert (proof.checks, proof.evidence) == ((), None)
    assert await workspace.push(proof.commit, BRANCH) and await workspace.push(proof.commit, BRANCH)
    shown = git(project.remote, "log", "-1", "--format=%H %P %an <%ae>%n%B", BRANCH)
    assert shown == f"{proof.commit} {project.base} {AUTHOR}\nFix it\n\nSigned-off-by: {AUTHOR}"
    assert git(workspace.tree, "status", "-s") == ""


async def test_only_published_snapshots_become_parents(project):
    workspace = await project.start({"a": "1"})
    first = await project.verify(workspace, {"a": "2"})
    second = await project.verify(workspace, {"a": "3"})
    assert project.ask("rev-parse", f"{second.commit}^") == project.base
    write(workspace.tree, {"a": "2"})
    assert (await project.workspace().verify(project.base, None, "Other words")).commit == first.commit
    await workspace.push(first.commit, BRANCH)
    assert await project.verify(workspace, {}, first.commit) == first
    third = await project.verify(workspace, {"a": "4"}, first.commit)
    assert project.ask("rev-parse", f"{third.commit}^") == first.commit


async def test_no_change_runs_nothing(project):
    workspace = await project.start({"a": "1"}, format=[sh("echo x > a")], checks=[["true"]])
    proof = await project.verify(workspace, {})
    assert (proof.commit, proof.changes, proof.checks, project.runs()) == (project.base, (), (), 0)
    assert not await workspace.has_unpushed_work() and await workspace.keep() is None


async def test_nothing_planted_in_the_tree_runs_or_leads_outside(project):
    workspace = await project.start({"a": "1", "folder/x": "1", "file": "1", "repo": "1", "pipe": "1"})
    tree, marker, outside = workspace.tree, project.folder / "ran", project.folder / "outside"
    write(outside, {"x": "private"})
    shutil.rmtree(tree / "folder")
    (tree / "folder").symlink_to(outside)
    write(tree, {"file": None, "file/inner": "2", "repo": None, "repo/f": "1", "scratch/f": "1", "pipe": None})
    os.mkfifo(tree / "pipe")
    for repository in (tree, tree / "repo", tree / "scratch"):
        git(repository, "init", "-q")
        git(repository, "commit", "-q", "--allow-empty", "-m", "x")
        for key in ("core.fsmonitor", "filter.planted.clean", "filter.planted.smudge"):
            git(repository, "config", key, f"touch {marker}")
        write(repository, {".gitattributes": "* filter=planted\n"})
    await project.verify(workspace, {"a": "2", os.fsdecode(b"caf\xe9\n"): "1"})
    proof = await project.verify(workspace, {"a": "3"})
    names = project.ask("ls-tree", "-r", "--name-only", proof.commit).split()
    assert names == [".gitattributes", "a", r'"caf\351\n"', "file/inner", "folder"]
    assert "caf\ufffd\n" in [change.path for change in proof.changes]
    await workspace.revert_to(project.base)
    assert (tree / "folder/x").read_text() == "1"
    assert not marker.exists() and (outside / "x").read_text() == "private"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.py", f"KEY = '{SECRET}'"),
        ("blob", b"\0\xff" + SECRET.encode()),
        ("wide", SECRET.encode("utf-16")),
        (SECRET, ""),
    ],
)
async def test_a_known_secret_is_never_committed(project, name, content):
    secrets.remember(SECRET)
    workspace = await project.start({"a": "1"})
    with pytest.raises(Refusal, match="holds a secret") as raised:
        await project.verify(workspace, {name: content})
    assert str(raised.value).startswith(secrets.scrub(name)) and SECRET not in str(raised.value)


async def test_a_change_past_the_limit_is_refused_but_can_be_kept(project, monkeypatch):
    monkeypatch.setattr(checkout, "MAX_FILES", 2)
    workspace = await project.start({"a": "1"})
    with pytest.raises(Refusal, match="limits are 2 files"):
        await project.verify(workspace, dict.fromkeys("xyz", "1"))
    assert await workspace.keep()


async def test_a_ci_definition_is_new_until_the_remote_branch_has_it(project):
    workspace = await project.start({CI: "on: push"})
    proof = await project.verify(workspace, {CI: "on: [push]"})
    assert proof.new_ci_paths == (CI,)
    await workspace.push(proof.commit, BRANCH)
    assert (await project.verify(workspace, {"a": "1"}, proof.commit)).new_ci_paths == ()


@pytest.mark.parametrize(
    ("said", "remedy"),
    [(f"refusing to update workflow {CI}", "`workflow` scope"), ("GH006: Protected branch", "branch protection")],
)
async def test_a_refused_push_names_the_rule_and_can_be_repeated(project, said, remedy):
    workspace = await project.start({"a": "1"})
    proof = await project.verify(workspace, {CI: "on: push"})
    project.hook(f"echo '{said}'; exit 1")
    with pytest.raises(Refusal, match=f"{said}.*{remedy}"):
        await workspace.push(proof.commit, BRANCH)
    project.hook("exit 0")
    assert await workspace.has_unpushed_work() and await workspace.push(proof.commit, BRANCH)
    assert not await workspace.has_unpushed_work()


def ssh_key(folder):
    subprocess.run(
        [need("ssh-keygen", "install OpenSSH"), "-qt", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )
    return folder / "key"


def gpg_key(folder):
    gpg = [need("gpg", "install GnuPG"), "--homedir", folder, "--batch", "--passphrase", ""]
    subprocess.run([*gpg, "--quick-generate-key", AUTHOR, "ed25519"], check=True, capture_output=True)
    subprocess.run([*gpg, "--output", folder / "key", "--armor", "--export-secret-keys"], check=True)
    subprocess.run(["gpgconf", "--homedir", folder, "--kill", "gpg-agent"], check=True)
    return folder / "key"


@pytest.mark.parametrize(("make_key", "kind"), [(ssh_key, "SSH"), (gpg_key, "PGP")])
async def test_with_a_key_every_commit_is_signed_and_modes_survive(project, tmp_path_factory, make_key, kind):
    workspace = await project.start({"a": "1"}, signing_key=make_key(tmp_path_factory.mktemp("key")))
    write(workspace.tree, {"run.sh": "true"})
    (workspace.tree / "run.sh").chmod(0o755)
    first = await project.verify(workspace, {})
    await workspace.push(first.commit, BRANCH)
    project.base = await project.fetched({"b": "1"})
    await workspace.merge(project.base, "Merge main")
    merge = await project.verify(workspace, {}, first.commit)
    assert merge.commit != first.commit
    assert all(f"BEGIN {kind} SIGNATURE" in project.ask("cat-file", "-p", proof.commit) for proof in (first, merge))
    assert project.ask("ls-tree", merge.commit, "run.sh").startswith("100755")


async def test_a_bad_key_names_the_setting(project):
    workspace = await project.start({"a": "1"}, signing_key=project.clone / "a")
    with pytest.raises(BadSetup, match=r"work\.signing_key"):
        await project.verify(workspace, {"a": "2"})


async def test_kept_work_outlives_its_workspace(project):
    workspace = await project.start({".gitignore": "out/"})
    write(workspace.tree, {"a": "unfinished", "out/deep/file": "x"})
    (workspace.tree / "out/deep").chmod(0o500)
    commit = await workspace.keep()
    await workspace.remove()
    await workspace.remove()
    assert not workspace.path.exists()
    project.ask("gc", "-q", "--prune=now")
    async with workspace.copy(commit, set_up=False) as tree:
        assert (tree / "a").read_text() == "unfinished"
    assert not tree.exists()
    with pytest.raises(Refusal, match="missing"):
        await workspace.verify(project.base, None, "Fix it")


async def test_leftovers_of_a_crash_are_cleared_and_work_is_not(project):
    write(project.folder / "1", {"tree/half": "x", "index.lock": "", "copies/old/tree/x": ""})
    workspace = await project.start({"a": "1"}, checks=[["true"]], evidence=False)
    write(workspace.path, {"index.lock": "", "tree/a": "2"})
    await workspace.create(project.base, BRANCH)
    assert (await project.verify(workspace, {})).changes == (FileChange("a", 1, 1),)
    assert not list(workspace.path.glob("copies/*"))
