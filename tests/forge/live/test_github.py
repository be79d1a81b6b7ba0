"""What only GitHub does, against the stand-in."""

import pytest

from tests.forge.live.worlds import BRANCH, open_pull, start_main
from towline.core.facts import GHOST, BranchRules
from towline.errors import Outage, Refusal
from towline.forge.protocol import Gone, InlineNote

pytestmark = pytest.mark.anyio


@pytest.fixture
def world(github):
    return github


async def observe(forge, issue, pull):
    """Everything that a look at a waiting ticket may read."""
    found = await forge.pull(pull)
    await forge.can_write((await forge.issue(issue)).author)
    await forge.rules(found.base)
    await forge.checks(found.head)
    await forge.checks(found.base)
    await forge.repository()
    await forge.pulls_from(found.branch)
    for read in (forge.comments, forge.labellers, forge.edits, forge.sub_issues, forge.blocked_by, forge.closing_pulls):
        await read(issue)
    for read in (forge.comments, forge.labellers, forge.reviews, forge.inline_comments):
        await read(pull)


@pytest.mark.parametrize("token", ["standin-token-robot", "standin-fine-robot"])
async def test_watching_a_waiting_ticket_costs_no_quota(world, sign_in, token):
    forge, issue = sign_in(token), world.open_issue()
    world.stage("POST", f"~/issues/{issue}/comments", {"count": 200, "user": "guest"})
    commit, pull = await open_pull(world, forge)
    world.protect(["tests"])
    world.stage("POST", "~/runs", {"head_sha": commit, "name": "CI", "jobs": [{"name": "tests"}]})
    now = world.stage("POST", "/clock", {"seconds": 600})["now"]
    spent = []
    for _ in range(3):
        await forge.ready_to_write()
        now = (await forge.activity(now)).cursor
        await observe(forge, issue, pull.number)
        spent.append(world.stage("GET", "/counts")["robot"]["quota"])
    assert len(set(spent)) == 1
    assert forge.quota().charged == spent[0] and forge.quota().remaining < 5000


async def test_a_write_whose_reply_is_lost_is_found_by_looking(world, forge):
    number = world.open_issue()
    for kind in ("act_then_fail", "drop_reply"):
        world.stage("POST", "/faults", {"kind": kind, "method": "POST"})
        with pytest.raises(Outage):
            await forge.create_comment(number, kind)
    assert [comment.body for comment in await forge.comments(number)] == ["act_then_fail", "drop_reply"]


async def test_a_spent_quota_is_waited_out_by_the_forges_clock(world, forge):
    world.stage("POST", "/clock", {"seconds": 86_400})
    world.stage("POST", "/faults", {"kind": "primary_limit", "seconds": 900})
    with pytest.raises(Outage) as caught:
        await forge.repository()
    assert caught.value.retry_after == pytest.approx(900, abs=2)


async def test_a_deleted_and_a_transferred_issue_are_gone_and_nothing_is_written_elsewhere(world, forge):
    deleted, moved = world.open_issue(), world.open_issue()
    world.clients["maint"].post("/orgs/acme/repos", json={"name": "other"})
    world.stage("DELETE", f"~/issues/{deleted}")
    world.stage("POST", f"~/issues/{moved}/transfer", {"to": "acme/other"})
    for number, why in ((deleted, "deleted"), (moved, "transferred")):
        with pytest.raises(Gone, match=why):
            await forge.issue(number)
        for call in (forge.comments(number), forge.create_comment(number, "Text"), forge.edit_issue(number, "Text")):
            with pytest.raises(Gone):
                await call
    there = world.clients["maint"].get("/repos/acme/other/issues/1").json()
    assert (there["body"], there["comments"]) == ("Body", 0)


async def test_edits_name_each_editor_and_not_the_first_text(world, forge):
    number = world.open_issue("guest")
    for user in ("writer", "guest", "maint"):
        world.stage("POST", "/clock", {"seconds": 10})
        world.call(user, "PATCH", f"/issues/{number}", {"body": f"By {user}"})
        assert (await forge.edits(number))[-1].by.login == user
    world.stage("DELETE", "/users/writer?as=null")
    world.comment("maint", number, "Text")
    world.stage("POST", "/clock", {"seconds": 10})
    world.call("maint", "PATCH", f"/issues/{number}", {"title": "New"})
    edits = await forge.edits(number)
    assert [edit.by.login for edit in edits] == [GHOST.login, "guest", "maint", "maint"]
    assert edits[1].by == (await forge.issue(number)).author


async def test_sub_issues_and_blockers(world, forge):
    ids = [world.call("maint", "GET", f"/issues/{world.open_issue()}")["id"] for _ in range(3)]
    for child in (ids[2], ids[1]):
        world.call("maint", "POST", "/issues/1/sub_issues", {"sub_issue_id": child})
    world.call("maint", "POST", "/issues/2/dependencies/blocked_by", {"issue_id": ids[2]})
    assert await forge.sub_issues(1) == [f"{world.name}#3", f"{world.name}#2"]
    assert await forge.blocked_by(2) == [f"{world.name}#3"]


async def test_a_forks_branch_of_our_name_is_not_ours(world, forge):
    await start_main(world)
    fork = world.call("guest", "POST", "/forks", {})["full_name"]
    world.commit(BRANCH, "theirs\n")
    world.git("push", world.remote(world.tokens["guest"]).replace(world.name, fork), BRANCH)
    world.call(
        "guest", "POST", "/pulls", {"head": f"guest:{BRANCH}", "base": "main", "title": "T", "body": "Closes #7"}
    )
    assert await forge.pulls_from(BRANCH) == []
    assert [pull.from_fork for pull in await forge.closing_pulls(7)] == [True]


async def test_a_note_outside_the_diff_is_turned_down_and_a_conflict_is_seen(world, forge):
    commit, pull = await open_pull(world, forge)
    assert not await forge.create_review(pull.number, commit, "Body", [InlineNote("a.txt", 90, "Far")])
    assert await forge.create_review(pull.number, commit, "Body", [])
    world.stage("PATCH", "~", {"mergeable_lag": 1})
    world.commit("main", "theirs\n")
    world.push("main")
    assert [(await forge.pull(pull.number)).mergeability for _ in range(2)] == ["unknown", "conflict"]


async def test_rulesets_add_up_and_a_merge_queue_is_entered(world, forge):
    commit, pull = await open_pull(world, forge)
    rules = [
        {"type": "required_linear_history"},
        {"type": "merge_queue"},
        {
            "type": "required_status_checks",
            "parameters": {
                "required_status_checks": [{"context": "tests"}],
                "strict_required_status_checks_policy": True,
            },
        },
    ]
    conditions = {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}}
    world.call(
        "maint", "POST", "/rulesets", {"name": "R", "enforcement": "active", "conditions": conditions, "rules": rules}
    )
    assert await forge.rules("main") == BranchRules(
        ("tests",), up_to_date=True, merge_queue=True, merge_methods=("squash", "rebase")
    )
    assert await forge.merge(pull.number, commit, "squash", "Title", queue=True)
    world.status(commit, "tests", "success")
    assert await forge.merge(pull.number, commit, "squash", "Title", queue=True) is None
    assert (world.stage("GET", "~/merge-queue"), (await forge.pull(pull.number)).state) == ([pull.number], "open")


@pytest.mark.parametrize("token", ["standin-token-robot", "standin-fine-robot"])
async def test_a_failed_job_is_explained_and_run_again(world, sign_in, token):
    forge = sign_in(token)
    commit, _ = await open_pull(world, forge)
    jobs = [
        {"name": "capped", "conclusion": "failure", "steps": []},
        {"name": "lint", "conclusion": "success"},
        {"name": "tests", "conclusion": "failure", "log": "2027-01-02T03:04:05.1Z AssertionError\n"},
    ]
    world.stage("POST", "~/runs", {"head_sha": commit, "name": "CI", "jobs": jobs})
    checks = {check.name: check for check in await forge.checks(commit)}
    assert sorted(check.state for check in checks.values()) == ["failed", "failed", "passed", "skipped"]
    tests, capped = [await forge.explain(commit, checks[name]) for name in ("tests", "capped")]
    assert (tests.log, tests.started, tests.can_rerun, capped.started) == ("AssertionError", True, True, False)
    assert await forge.rerun(commit, [checks["tests"], checks["capped"]])
    again = {check.name: check for check in await forge.checks(commit)}
    assert again.keys() == checks.keys()
    assert (again["tests"].state, again["lint"].state) == ("pending", "passed") and again["tests"].id != checks[
        "tests"
    ].id
    assert not await forge.rerun(commit, [again["tests"]])
    assert ("Checks API" in " ".join((await forge.repository()).limits)) == ("fine" in token)


@pytest.mark.parametrize("token", ["standin-token-robot", "standin-fine-robot"])
async def test_a_private_image_is_fetched(world, sign_in, token):
    world.call("maint", "PATCH", "", {"private": True})
    url = world.stage("POST", "/attachments?private=true", content=b"image", headers={"content-type": "image/png"})[
        "url"
    ]
    number = world.open_issue(body=(text := f"![]({url})"))
    files, left_out = await sign_in(token).attachments(number, [text])
    assert ([(each.media_type, each.content) for each in files], left_out) == ([("image/png", b"image")], [])


async def test_an_app_works_on_when_its_token_expires_and_names_what_it_lacks(world, sign_in, tmp_path):
    permissions = {"contents": "write", "issues": "write", "metadata": "read"}
    app = world.stage("POST", "/apps", {"slug": "acme-app", "permissions": permissions})
    (tmp_path / "app.pem").write_text(app["pem"])
    forge = sign_in(forge={"app_id": app["id"], "app_key": tmp_path / "app.pem"})
    found = await forge.repository()
    assert (found.app_name, found.me.bot, found.can_push) == ("acme-app", True, True)
    world.stage("DELETE", "/installation-tokens")
    world.rename()
    assert (await forge.create_comment(world.open_issue(), "Text")).author == found.me
    world.commit("main", "text\n")
    world.git("push", world.remote(await forge.git_token()), "main")
    with pytest.raises(Refusal, match="pull_requests=write"):
        await forge.create_pull(BRANCH, "main", "Title", "Body")


async def test_an_enterprise_server_is_reached_under_its_own_paths(world, sign_in):
    forge, number = sign_in(forge={"api_url": f"{world.api_url}/api/v3"}), world.open_issue()
    world.stage("POST", f"~/issues/{number}/comments", {"count": 101, "user": "guest"})
    await forge.edit_issue(number, "New")
    assert len(await forge.comments(number)) == 101
    assert [edit.by.login for edit in await forge.edits(number)] == ["robot"]
