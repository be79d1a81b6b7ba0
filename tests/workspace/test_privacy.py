"""What a job's git can and cannot find."""

import pytest

from tests.parts import need
from tests.workspace.project import BRANCH, git, write
from towline.sandbox import Job, Mount

pytestmark = pytest.mark.anyio


async def printed(project, tree, script):
    job = Job(["sh", "-ec", script], tree, mounts=[*map(Mount, project.mirror.readable)], merge_output=True)
    done = await project.sandbox.run(job, timeout=60)
    assert done.ok, done.stdout
    return done.stdout


async def test_a_ticket_finds_its_own_unpushed_work_and_no_other_tickets(project):
    first = await project.start({"a": "on the forge\n"})
    proof = await project.verify(first, {"a": "embargoed fix\n"})
    await (second := project.workspace("2")).create(project.base, "towline/issue-2")
    everything = "git fsck --no-progress; git cat-file --batch-all-objects --batch"
    seen = await printed(project, second.tree, everything)
    assert "on the forge" in seen and "embargoed" not in seen
    async with first.copy(proof.commit, set_up=False) as copy:
        assert "+embargoed fix" in await printed(project, copy, "git fsck --no-progress; git show")
    assert await first.push(proof.commit, BRANCH)
    assert "+embargoed fix" in await printed(project, first.tree, "git fsck --no-progress; git show")


@pytest.mark.parametrize("published", [False, True])
async def test_every_side_of_a_conflict_is_there(project, published):
    workspace = await project.start({"a": "base\n"})
    proof = await project.verify(workspace, {"a": "ours\n", "b": "new\n"})
    if published:
        await workspace.push(proof.commit, BRANCH)
        write(workspace.tree, {"c": "uncommitted\n"})
    assert await workspace.merge(await project.fetched({"a": "theirs\n"}), "Merge") == ("a",)
    script = "git fsck --no-progress --no-dangling; git diff HEAD >/dev/null; git show :1:a :2:a :3:a"
    assert await printed(project, workspace.tree, script) == "base\nours\ntheirs\n"


async def test_only_the_forges_lfs_files_are_shared(project):
    need("git-lfs", "install git-lfs")
    project.connect(project.remote.as_uri())
    git(project.clone, "config", "core.hooksPath", "/dev/null")
    git(project.clone, "config", "filter.lfs.process", "git-lfs filter-process")
    project.push({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "on the forge"})
    git(project.clone, "lfs", "push", project.remote.as_uri(), "main")
    workspace = await project.start({})
    await project.verify(workspace, {"model.bin": "embargoed"})
    script = f"find {project.mirror.readable[1]} -type f | xargs cat; git checkout -q model.bin; cat model.bin"
    assert await printed(project, workspace.tree, script) == "on the forge" * 2
