import shutil

import pytest

from tests.parts import need
from tests.workspace.project import BRANCH, Project, git, sh, write
from towline.core.proof import FileChange
from towline.errors import Refusal
from towline.text import secrets

pytestmark = pytest.mark.anyio
LFS = ("-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.required=true")
ATTRIBUTES = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


def modules(url):
    return {".gitmodules": f'[submodule "lib"]\npath = vendor/lib\nurl = {url}\n'}


def with_library(project):
    library = Project(project.folder, project.sandbox, "lib")
    library.push({"VERSION": "1.0"})
    git(project.clone, "clone", "-q", library.remote, "vendor/lib")


async def test_submodules_come_from_the_bases_settings(project, serve):
    forge, second = serve(), serve(private=False)
    project.connect(f"{forge.url}/widgets.git")
    with_library(project)
    workspace = await project.start(modules("../lib.git"), checks=[sh("grep 1.0 vendor/lib/VERSION")], evidence=False)
    assert git(workspace.tree, "status", "-s") == ""
    write(workspace.tree, {"scratch/x": "1", "vendor/lib/VERSION": "edited"})
    git(workspace.tree / "scratch", "init", "-q")
    proof = await project.verify(workspace, modules(f"{second.url}/lib.git"))
    assert ([change.path for change in proof.changes], proof.checks[0].result) == ([".gitmodules"], "passed")
    await workspace.push(proof.commit, BRANCH)
    await project.mirror.fetch(f"refs/heads/{BRANCH}")
    again = project.workspace("2")
    await again.create(proof.commit, BRANCH)
    assert (again.tree / "vendor/lib/VERSION").read_text() == "1.0"
    assert second.requests == []


async def test_a_submodule_elsewhere_gets_no_token(project, serve):
    forge, elsewhere = serve(), serve(private=False)
    project.connect(f"{forge.url}/widgets.git")
    with_library(project)
    await project.start(modules(f"{elsewhere.url}/lib.git"))
    assert {header for _, header in elsewhere.requests} == {None}


async def test_a_submodule_that_cannot_be_fetched_is_named(project):
    with_library(project)
    with pytest.raises(Refusal, match="submodule vendor/lib"):
        await project.start(modules("../absent.git"))


@pytest.fixture
def lfs(project):
    need("git-lfs", "install git-lfs")
    url = f"file://{project.remote}"
    project.connect(url)
    git(project.clone, "config", "core.hooksPath", "/dev/null")
    git(project.clone, "config", "filter.lfs.process", "git-lfs filter-process")
    project.push({**ATTRIBUTES, "model.bin": b"\0old"})
    git(project.clone, "lfs", "push", url, "main")
    return url


async def test_a_fresh_clone_gets_the_real_bytes_of_an_lfs_file(project, lfs, serve):
    second = serve(private=False)
    workspace = await project.start({}, checks=[sh("grep -q new model.bin")], evidence=False)
    assert (workspace.tree / "model.bin").read_bytes() == b"\0old"
    proof = await project.verify(workspace, {"model.bin": b"\0new", ".lfsconfig": f"[lfs]\nurl = {second.url}\n"})
    assert FileChange("model.bin", special="binary") in proof.changes and proof.checks[0].result == "passed"
    assert await workspace.push(proof.commit, BRANCH)
    git(project.folder, *LFS, "-c", f"lfs.url={lfs}", "clone", "-q", "-b", BRANCH, lfs, "fresh")
    assert (project.folder / "fresh/model.bin").read_bytes() == b"\0new"
    assert second.requests == []


async def test_a_dangling_pointer_or_a_secret_in_lfs_is_not_published(project, lfs):
    secrets.remember("zz-dummy-key-4471")
    workspace = await project.start({})
    with pytest.raises(Refusal, match=r"model\.bin holds a secret"):
        await project.verify(workspace, {"model.bin": "zz-dummy-key-4471"})
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 3\n"
    proof = await project.verify(workspace, {"model.bin": pointer})
    with pytest.raises(Refusal, match="LFS"):
        await workspace.push(proof.commit, BRANCH)
    assert await project.mirror.tip(BRANCH) is None


async def test_without_git_lfs_the_work_stops_and_names_it(project, monkeypatch):
    workspace = await project.start({"a": "1"})
    programs = project.folder / "bin"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(programs))
    with pytest.raises(Refusal, match="git-lfs is not installed"):
        await project.verify(workspace, {**ATTRIBUTES, "model.bin": b"\0"})


async def test_a_submodule_that_the_base_gains_arrives_with_the_merge(project):
    workspace = await project.start({"a": "1"})
    with_library(project)
    await workspace.merge(await project.fetched(modules("../lib.git")), "Merge")
    assert (workspace.tree / "vendor/lib/VERSION").read_text() == "1.0"


async def test_a_merge_brings_lfs_files_and_keeps_their_conflicts_in_sight(project, lfs):
    workspace = await project.start({})
    write(workspace.tree, {"model.bin": b"\0ours"})
    project.base = await project.fetched({"model.bin": b"\0theirs", "more.bin": b"\0more"})
    git(project.clone, "lfs", "push", lfs, "main")
    assert await workspace.merge(project.base, "Merge") == ("model.bin",)
    assert (workspace.tree / "more.bin").read_bytes() == b"\0more"
    (workspace.tree / "model.bin").touch()
    assert (await project.verify(workspace, {})).checks[0].result == "failed"


async def test_lfs_files_go_up_and_down_over_http_with_the_token(project, serve):
    need("git-lfs", "install git-lfs")
    forge = serve()
    project.connect(f"{forge.url}/widgets.git")
    workspace = await project.start(ATTRIBUTES)
    proof = await project.verify(workspace, {"model.bin": b"\0new"})
    assert await workspace.push(proof.commit, BRANCH)
    assert list(forge.stored.values()) == [b"\0new"]
    shutil.rmtree(project.folder / "mirror")
    project.connect(f"{forge.url}/widgets.git")
    await project.mirror.fetch(f"refs/heads/{BRANCH}")
    async with project.workspace("2").copy(proof.commit, set_up=False) as tree:
        assert (tree / "model.bin").read_bytes() == b"\0new"
