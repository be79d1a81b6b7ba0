"""One suite for both adapters: GitHub's against the stand-in, and Gitea's against a real Gitea."""

import asyncio

import pytest

from tests.forge.live.worlds import BRANCH, merge, open_pull, until
from towline.errors import BadSetup, Outage, Refusal
from towline.forge import webhook
from towline.forge.protocol import Gone, InlineNote, LabelStyle

pytestmark = pytest.mark.anyio


async def test_the_repository_and_who_may_write_to_it(world, forge, sign_in):
    found = await forge.repository()
    assert (found.name, found.me.login, found.can_push, found.app_name) == (world.name, "robot", True, None)
    assert found.clone_url.endswith(f"/{world.name}.git") and "robot@" in found.my_email
    assert not (await sign_in("guest").repository()).can_push
    authors = [(await forge.issue(world.open_issue(user))).author for user in ("maint", "writer", "guest", "robot")]
    assert [await forge.can_write(author) for author in authors] == [True, True, False, True]
    with pytest.raises(BadSetup, match="rejected the token"):
        await sign_in("a-wrong-token").repository()
    with pytest.raises(BadSetup, match="no repository acme/missing"):
        await sign_in(repo="acme/missing").issue(1)
    with pytest.raises(Refusal, match="/labels"):
        await sign_in("guest").save_label(LabelStyle("x", "ffffff", ""), exists=False)


async def test_activity_returns_what_moved_and_then_nothing(world, forge):
    start = await forge.activity((await forge.repository()).now)
    assert (start.issues, start.comments) == ((), ())
    number = world.open_issue("guest")
    world.comment("maint", number, "/run\r\né")
    moved = await forge.activity(start.cursor)
    assert [(issue.number, issue.author.login, issue.is_pull) for issue in moved.issues] == [(number, "guest", False)]
    assert [(each.number, each.body, each.edited) for each in moved.comments] == [(number, "/run\r\né", False)]
    idle = await forge.activity(moved.cursor)
    assert (idle.issues, idle.comments) == ((), ())


async def test_every_page_is_read(world, forge):
    since = (await forge.repository()).now
    many = world.page_size + 1
    numbers = [world.open_issue() for _ in range(many)]
    ids = [world.comment("maint", 1, str(n)) for n in range(many)]
    await forge.add_labels(1, ["last"])
    assert sorted(issue.number for issue in await forge.issues()) == numbers
    assert [comment.id for comment in await forge.comments(1)] == ids
    assert list(await forge.labellers(1)) == ["last"]
    activity = await forge.activity(since)
    assert (len(activity.issues), len(activity.comments)) == (many, many)


async def test_an_issue_from_opened_to_closed(world, forge):
    since = (await forge.repository()).now
    theirs = world.open_issue()
    number = (await forge.create_issue("Follow-up", "First")).number
    assert await forge.edits(number) == []
    await forge.edit_issue(number, "Second")
    world.call("maint", "PATCH", f"/issues/{number}", {"title": "Renamed"})
    assert "maint" in {edit.by.login for edit in await forge.edits(number)}
    assert (await forge.sub_issues(number), await forge.blocked_by(number)) == ([], [])
    await forge.close_issue(number, "not_planned")
    assert [(issue.title, issue.body, issue.open) for issue in await forge.own_issues(since)] == [
        ("Renamed", "Second", False)
    ]
    assert [issue.number for issue in await forge.issues(since)] == [theirs]
    assert await forge.issues(since + 3600) == []
    with pytest.raises(Gone):
        await forge.issue(99)


async def test_a_comment_is_posted_edited_and_missed_once_deleted(world, forge):
    number = world.open_issue()
    posted = await forge.create_comment(number, "First")
    await forge.edit_comment(posted.id, "Second")
    for target in (posted.id, posted.id, None):
        await forge.react(number, target)
    assert [(each.id, each.author.login, each.body) for each in await forge.comments(number)] == [
        (posted.id, "robot", "Second")
    ]
    assert [each["content"] for each in world.call("maint", "GET", f"/issues/comments/{posted.id}/reactions")] == [
        "eyes"
    ]
    world.call("maint", "DELETE", f"/issues/comments/{posted.id}")
    with pytest.raises(Gone):
        await forge.edit_comment(posted.id, "Third")


async def test_labels_are_made_applied_traced_and_removed(world, forge):
    number = world.open_issue()
    await forge.save_label(LabelStyle("Kind/Bug", "ff0000", "Old"), exists=False)
    await forge.save_label(LabelStyle("Kind/Bug", "00ff00", "New"), exists=True)
    assert LabelStyle("Kind/Bug", "00ff00", "New") in await forge.labels()
    world.call("writer", "POST", f"/issues/{number}/labels", {"labels": ["Kind/Bug"]})
    await asyncio.gather(*(forge.add_labels(number, ["agent/done", "agent/in progress"]) for _ in range(2)))
    assert [label.name for label in await forge.labels()].count("agent/done") == 1
    for _ in range(2):
        await forge.remove_label(number, "agent/in progress")
    assert {label.name for label in (await forge.issue(number)).labels} == {"kind/bug", "agent/done"}
    assert {name: applied.by.login for name, applied in (await forge.labellers(number)).items()} == {
        "kind/bug": "writer",
        "agent/done": "robot",
    }


async def test_a_write_follows_a_renamed_repository_once(world, forge):
    number, before = world.open_issue(), await forge.repository()
    world.rename()
    await forge.create_comment(number, "Text")
    requests = forge.quota().requests
    await forge.issue(number)
    assert forge.quota().requests == requests + 1
    assert [comment.body for comment in await forge.comments(number)] == ["Text"]
    after = await forge.repository()
    assert (after.id, after.name) == (before.id, world.name)


async def test_a_pull_request_is_found_reviewed_and_answered(world, forge):
    issue = world.open_issue()
    commit, pull = await open_pull(world, forge, f"Closes #{issue}")
    number = pull.number
    assert (pull.head, pull.branch, pull.base, pull.state, pull.from_fork) == (commit, BRANCH, "main", "open", False)
    with pytest.raises(Outage, match="exists already"):
        await forge.create_pull(BRANCH, "main", "Again", "")
    assert [each.number for each in (*await forge.pulls_from(BRANCH), *await forge.closing_pulls(issue))] == [
        number
    ] * 2
    assert await forge.pulls_from("other") == await forge.closing_pulls(99) == []
    await forge.edit_pull(number, "New body")
    assert ((found := await forge.pull(number)).title, found.body) == ("Title", "New body")
    assert (await forge.issue(number)).is_pull and [each.number for each in await forge.issues()] == [issue]
    assert (await forge.create_comment(number, "Text")).number == number

    assert [await forge.request_review(number, login) for login in ("maint", "robot")] == [True, False]
    assert await forge.create_review(number, commit, "Findings", [InlineNote("a.txt", 2, "Ours")])
    await forge.edit_review(number, (await forge.reviews(number))[0].id, "Edited")
    world.review("writer", number, commit, "REQUEST_CHANGES", [(1, "Theirs")])
    world.review("maint", number, commit, "APPROVE")
    reviews = await forge.reviews(number)
    assert [(each.author.login, each.state, each.body, each.commit) for each in reviews] == [
        ("robot", "commented", "Edited", commit),
        ("writer", "changes_requested", "Words", commit),
        ("maint", "approved", "Words", commit),
    ]
    ours, theirs = await forge.inline_comments(number)
    assert (ours.body, ours.spot.path, ours.spot.line, theirs.spot.review) == ("Ours", "a.txt", 2, reviews[1].id)
    await forge.react(number, theirs.id, inline=True)
    await forge.reply_inline(number, theirs.spot.thread, "Done")
    reply = (await forge.inline_comments(number))[-1]
    assert (reply.body, reply.number, reply.spot.thread) == ("Done", number, theirs.id)


async def test_only_the_named_commit_merges_and_only_an_unmoved_branch_goes(world, forge):
    old, pull = await open_pull(world, forge)
    new = world.commit(BRANCH, "three\n")
    world.git("push", world.remote(await forge.git_token()), BRANCH)
    await until(lambda: forge.pull(pull.number), lambda found: (found.head, found.mergeability) == (new, "clean"))
    assert await merge(forge, pull.number, old)
    assert (await forge.pull(pull.number)).state == "open"
    await forge.ready_to_write()
    assert await merge(forge, pull.number, new) is None
    assert (await forge.pull(pull.number)).state == "merged"
    world.git("fetch", world.remote(), "main")
    assert world.git("log", "-1", "--format=%B", "FETCH_HEAD") == "The title"
    await forge.delete_branch(BRANCH, old)
    assert world.git("ls-remote", world.remote(), BRANCH)
    for _ in range(2):
        await forge.delete_branch(BRANCH, new)
    assert not world.git("ls-remote", world.remote(), BRANCH)
    assert [(each.branch, each.state) for each in await forge.pulls_from(BRANCH)] == [(BRANCH, "merged")]


async def test_statuses_and_rules_hold_a_merge_back(world, forge, sign_in):
    commit, pull = await open_pull(world, forge)
    assert await forge.checks(commit) == []
    world.protect(["tests"], approvals=1)
    rules = await sign_in("maint").rules("main")
    assert (rules.required_checks, rules.required_approvals, rules.up_to_date) == (("tests",), 1, True)
    assert (await forge.rules("main")).required_checks == ("tests",)
    world.status(commit, "tests", "failure")
    (failed,) = await forge.checks(commit)
    failure = await forge.explain(commit, failed)
    assert (failed.state, failure.log, failure.started, failure.can_rerun) == ("failed", "Said", True, False)
    assert not await forge.rerun(commit, [failed])
    assert await merge(forge, pull.number, commit)
    world.status(commit, "tests", "pending")
    for n in range(many := world.page_size + 1):
        world.status(commit, f"lint {n}", "success")
    *others, again = checks = await forge.checks(commit)
    assert ([each.state for each in others], again.state) == (["passed"] * many, "pending") and again.id != failed.id
    assert await forge.checks(BRANCH) == checks


async def test_the_forges_own_deliveries_are_authentic_and_readable(world, forge):
    deliveries = asyncio.Queue()

    async def receive(reader, writer):
        lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        body = await reader.readexactly(int(headers["content-length"]))
        writer.write(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
        writer.close()
        authentic = webhook.is_authentic(body, headers["x-hub-signature-256"], "hook-secret")
        deliveries.put_nowait((authentic, webhook.read(headers["x-github-event"], body)))

    async with await asyncio.start_server(receive, "127.0.0.1", 0) as server:
        world.add_hook(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", "hook-secret")
        commit, pull = await open_pull(world, forge)
        world.comment("maint", pull.number, "/run")
        world.status(commit, "tests", "success")
        world.review("maint", pull.number, commit, "APPROVE")
        missing = {commit, "tests", "/run", pull.number}
        repo_id = (await forge.repository()).id
        while missing:
            authentic, delivery = await asyncio.wait_for(deliveries.get(), 60)
            assert authentic
            if delivery:
                assert (delivery.repo, delivery.repo_id) == (world.name, repo_id)
                comments = delivery.activity.comments if delivery.activity else ()
                missing -= {delivery.check, *delivery.commits, *delivery.numbers, *(each.body for each in comments)}
