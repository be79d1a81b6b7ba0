"""Where Gitea differs, against a real one."""

import time

import pytest

from tests.forge.live.worlds import BRANCH, merge, open_pull, start_main, until
from tests.forge.scripted import Time
from towline.forge.protocol import InlineNote

pytestmark = pytest.mark.anyio


@pytest.fixture
def world(gitea):
    return gitea


async def test_a_plain_writer_falls_back_to_authors_and_says_so(world, sign_in):
    plain, admin = sign_in(authors=["@Guest"]), sign_in("maint", authors=["guest"])
    people = [(await plain.issue(world.open_issue(user))).author for user in ("writer", "guest")]
    assert [await plain.can_write(person) for person in people] == [False, True]
    assert [await admin.can_write(person) for person in people] == [True, False]
    assert "`authors` (guest)" in (await plain.repository()).limits[0]
    assert (await admin.repository()).limits == ()


async def test_a_changed_body_counts_as_its_authors_edit_and_towlines_own_does_not(world, forge, sign_in):
    number = world.open_issue("guest")
    opened = await forge.issue(number)
    await until(forge.repository, lambda found: found.now > opened.created_at)
    world.comment("maint", number, "/run")
    await forge.edit_issue(number, "With Towline's addendum")
    assert await forge.edits(number) == []
    # One that never saw the first text cannot rule an edit out.
    assert [edit.by.login for edit in await sign_in().edits(number)] == ["guest"]
    world.call("guest", "PATCH", f"/issues/{number}", {"body": "Something else"})
    (edit,) = await forge.edits(number)
    assert (edit.by.login, edit.at) == ("guest", (await forge.issue(number)).updated_at)


async def test_in_public_an_edit_in_the_second_of_a_command_is_not_taken_for_an_earlier_one(world, forge, sign_in):
    world.call("maint", "PATCH", "", {"private": False})
    untouched, edited = world.open_issue("guest"), world.open_issue("guest")
    opened = await forge.issue(edited)
    await until(forge.repository, lambda found: found.now > opened.created_at)
    for number in (untouched, edited):
        world.comment("maint", number, "/run")
    world.call("guest", "PATCH", f"/issues/{edited}", {"body": "Something else"})
    newcomer = sign_in()
    for number, is_older in ((untouched, True), (edited, False)):
        (edit,), (command,) = await newcomer.edits(number), await newcomer.comments(number)
        assert (edit.at < (await newcomer.issue(number)).updated_at) == is_older
        assert is_older or edit.at >= command.created_at


async def test_a_new_title_is_noticed_behind_references_that_the_token_cannot_see(world, forge):
    number, guest = world.open_issue("guest"), world.clients["guest"]
    await forge.issue(number)
    guest.post("/user/repos", json={"name": "notes", "private": True})
    for _ in range(world.page_size):
        guest.post("/repos/guest/notes/issues", json={"title": "Note", "body": f"See {world.name}#{number}"})
    world.call("guest", "PATCH", f"/issues/{number}", {"title": "Something else"})
    assert [edit.by.login for edit in await forge.edits(number)] == ["guest"]


async def test_a_team_that_may_push_is_named_and_its_members_count_once_listed(world, sign_in):
    maint = world.clients["maint"]
    team = maint.post("/orgs/acme/teams", json={"name": "pushers", "units_map": {"repo.code": "write"}}).json()["id"]
    maint.put(f"/teams/{team}/repos/{world.name}")
    maint.put(f"/teams/{team}/members/guest")
    try:
        unlisted, listed = sign_in("maint"), sign_in("maint", authors=["guest"])
        member = (await listed.issue(world.open_issue("guest"))).author
        assert "may push: pushers" in (await unlisted.repository()).limits[0]
        assert (await unlisted.can_write(member), await listed.can_write(member)) == (False, True)
    finally:
        maint.delete("/orgs/acme/members/guest")


async def test_dependencies_and_an_organisations_labels(world, forge):
    first, second = world.open_issue(), world.open_issue()
    owner, repo = world.name.split("/")
    world.call("maint", "POST", f"/issues/{second}/dependencies", {"owner": owner, "repo": repo, "index": first})
    assert (await forge.blocked_by(first), await forge.blocked_by(second)) == ([], [f"{world.name}#{first}"])
    world.clients["maint"].post("/orgs/acme/labels", json={"name": "shared", "color": "ffffff"})
    await forge.add_labels(first, ["Shared"])
    assert ([label.name for label in (await forge.issue(first)).labels], await forge.labels()) == (["shared"], [])


def attach(world, place, name):
    return world.call("maint", "POST", f"/issues/{place}/assets", files={"attachment": (name, b"data")})


async def test_only_the_issues_own_private_files_are_fetched(world, forge):
    number, other = world.open_issue(), world.open_issue()
    own = attach(world, f"comments/{world.comment('maint', number, 'See the log')}", "run.log")
    attach(world, f"comments/{world.comment('guest', number, 'See the log')}", "planted.log")
    for text in ("See the\r\nlog", f"![](/attachments/{own['uuid']})", own["browser_download_url"]):
        files, left_out = await forge.attachments(number, [text])
        assert ([(each.name, each.content) for each in files], left_out) == ([("run.log", b"data")], [])
    foreign = attach(world, other, "secret.log")
    files, left_out = await forge.attachments(number, [foreign["browser_download_url"]])
    assert (files, len(left_out)) == ([], 1)
    assert [each.name for each in (await forge.attachments(other, ["Body"]))[0]] == ["secret.log"]


async def test_a_review_is_found_behind_whole_pages_of_inline_comments(world, forge):
    commit, pull = await open_pull(world, forge)
    await forge.create_review(pull.number, commit, "First", [InlineNote("a.txt", 1, "Note")] * 2 * world.page_size)
    await forge.edit_review(pull.number, (await forge.reviews(pull.number))[0].id, "Edited")
    assert [review.body for review in await forge.reviews(pull.number)] == ["Edited"]


async def test_behind_then_in_conflict(world, sign_in):
    clock = Time(time.time())
    forge = sign_in(clock=clock.clock)
    commit, pull = await open_pull(world, forge)
    world.protect(["ci/*"])
    assert (await forge.rules("main")).required_checks == ()
    world.status(commit, "ci/tests", "success")
    world.commit("main", "more\n", "base.txt")
    world.push("main")
    await until(lambda: sign_in("maint").pull(pull.number), lambda found: found.mergeability == "behind")
    # Gitea's own count of missing commits lags. Naming another commit keeps it from merging meanwhile.
    await until(lambda: merge(forge, pull.number, "f" * 40), lambda why: "behind" in why)
    await until(lambda: forge.pull(pull.number), lambda found: found.mergeability == "behind")
    world.commit("main", "theirs\n")
    world.push("main")
    await until(lambda: forge.pull(pull.number), lambda found: found.mergeability == "unknown")
    clock.now += 5
    assert (await forge.pull(pull.number)).mergeability == "conflict"


async def test_a_readers_pull_request_without_a_branch_is_not_ours(world, forge):
    await start_main(world)
    world.commit(BRANCH, "theirs\n")
    world.git("push", world.remote(world.tokens["guest"]), "HEAD:refs/for/main", "-o", f"topic={BRANCH}")
    assert (await forge.pull(1)).from_fork
    assert await forge.pulls_from(BRANCH) == await forge.pulls_from(f"guest/{BRANCH}") == []
