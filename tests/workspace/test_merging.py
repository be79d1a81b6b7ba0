import pytest

from tests.workspace.project import BRANCH, git, write
from towline.workspace.checkout import Checkout
from towline.workspace.draft import Draft

pytestmark = pytest.mark.anyio


class Crash(Exception):
    pass


async def crash(*_, **__):
    raise Crash


@pytest.fixture
async def published(project):
    workspace = await project.start({"a": "1\n", "b": "1\n", "c": "1\n"})
    project.head = (await project.verify(workspace, {"a": "ours\n"})).commit
    await workspace.push(project.head, BRANCH)
    return workspace


def parents(project, commit):
    return project.ask("log", "-1", "--format=%P", commit).split()


async def test_a_persons_commit_is_kept_under_uncommitted_work(project, published):
    theirs = await project.fetched({"b": "theirs\n"}, BRANCH, project.head)
    assert not await published.push((await project.verify(published, {"c": "new\n"})).commit, BRANCH)
    assert await published.merge(theirs, "Merge") == await published.merge(project.base, "Merge") == ()
    assert (git(published.tree, "rev-parse", "HEAD"), git(published.tree, "status", "-s")) == (theirs, " M c")
    proof = await project.verify(published, {}, theirs)
    assert parents(project, proof.commit) == [theirs]
    assert [change.path for change in proof.changes] == ["a", "b", "c"]
    assert await published.push(proof.commit, BRANCH)


async def test_a_merge_commit_holds_no_unverified_work(project, published):
    project.base = await project.fetched({"b": "theirs\n"})
    write(published.tree, {"c": "new\n"})
    assert await published.merge(project.base, "Merge main") == ()
    merge = git(published.tree, "rev-parse", "HEAD")
    assert parents(project, merge) == [project.head, project.base]
    assert project.ask("show", f"{merge}:c") == "1"
    proof = await project.verify(published, {}, project.head)
    assert (proof.base_commit, [change.path for change in proof.changes]) == (project.base, ["a", "c"])


async def test_a_conflict_is_left_for_the_agent_and_ends_in_a_merge_commit(project, published):
    project.base = await project.fetched({"a": "theirs\n", "b": "2\n"})
    assert await published.merge(project.base, "Merge") == await published.merge(project.base, "Merge") == ("a",)
    assert git(published.tree, "status", "-s") == "UU a\nM  b"
    (check,) = (await project.verify(published, {}, project.head)).checks
    assert (check.result, check.output) == ("failed", "Conflict markers are left in a.")
    write(published.tree, {"a": "both\n"})
    assert await published.merge(project.base, "Merge") == ()
    proof = await project.verify(published, {}, project.head)
    assert (proof.checks, parents(project, proof.commit)) == ((), [project.head, project.base])
    assert await published.push(proof.commit, BRANCH)
    assert git(published.tree, "status", "-s") == ""


async def test_a_second_merge_can_come_before_the_first_is_resolved(project, published):
    project.base = await project.fetched({"a": "theirs\n"})
    await published.merge(project.base, "Merge")
    theirs = await project.fetched({"b": "2\n"}, BRANCH, project.head)
    assert await published.merge(theirs, "Merge") == ("a",)
    proof = await project.verify(published, {"a": "both\n"}, theirs)
    assert parents(project, proof.commit) == [theirs, project.base]


async def test_a_conflict_without_markers_is_reported_until_it_is_verified(project, published):
    project.base = await project.fetched({"a": None})
    assert await published.merge(project.base, "Merge") == await published.merge(project.base, "Merge") == ("a",)
    assert (await project.verify(published, {})).checks == ()
    assert await published.merge(project.base, "Merge") == ()


async def test_an_interrupted_merge_is_finished(project, published, monkeypatch):
    project.base = await project.fetched({"a": "theirs\n"})
    write(published.tree, {"new": "work"})
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Checkout, "switch", crash)
        await published.merge(project.base, "Merge")
    assert await project.workspace().merge(project.base, "Merge") == ("a",)
    assert "theirs" in (published.tree / "a").read_text() and (published.tree / "new").exists()


async def test_a_push_that_arrived_unnoticed_is_built_upon(project, published, monkeypatch):
    proof = await project.verify(published, {"a": "second\n"}, project.head)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Draft, "published", crash)
        await published.push(proof.commit, BRANCH)
    theirs = await project.fetched({"a": "third\n"}, BRANCH, proof.commit)
    assert await published.merge(theirs, "Merge") == ()
    assert (await project.verify(published, {}, theirs)).commit == theirs


async def test_starting_over_needs_no_force(project, published):
    project.base = await project.fetched({"b": "2\n"})
    write(published.tree, {"draft": "x"})
    await published.revert_to(project.base)
    assert (await project.verify(published, {}, project.head)).changes == ()
    proof = await project.verify(published, {"c": "anew\n"}, project.head)
    assert [change.path for change in proof.changes] == ["c"]
    assert await published.push(proof.commit, BRANCH)
