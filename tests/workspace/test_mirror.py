import asyncio

import pytest

from tests.workspace.project import BRANCH, TOKEN, git, token
from towline.errors import Outage, Problem, Refusal
from towline.workspace import mirror
from towline.workspace.remote import Remote

pytestmark = pytest.mark.anyio
MAIN = "refs/heads/main"


async def test_fetch_leaves_out_absent_refs_and_those_that_only_start_alike(project):
    assert await project.mirror.fetch(MAIN) == {}
    main = project.push({"a": "1"})
    other = project.push({"a": "2"}, "towline/issue-12")
    git(project.remote, "update-ref", "refs/pull/3/head", other)
    found = await project.mirror.fetch(MAIN, f"refs/heads/{BRANCH}", "refs/pull/3/head")
    assert found == {MAIN: main, "refs/pull/3/head": other}
    assert await project.mirror.fetch("refs/heads/absent") == {}
    assert (await project.mirror.tip("main"), await project.mirror.tip("issue-12")) == (main, None)


async def test_a_deleted_branch_disappears_and_blocks_no_other(project):
    await project.fetched({"a": "1"}, "fix")
    git(project.remote, "update-ref", "-d", "refs/heads/fix")
    commit = await project.fetched({"a": "2"}, "fix/größe.v2")
    assert await project.mirror.fetch("refs/heads/fix", "refs/heads/fix/größe.v2") == {
        "refs/heads/fix/größe.v2": commit
    }


async def test_fetches_side_by_side_get_past_a_stale_lock_and_a_repack(project, monkeypatch):
    await project.fetched({"a": "1"})
    monkeypatch.setattr(mirror, "MAX_PACKS", -1)
    next(project.folder.glob("mirror/fetched.git/refs/fetched/*/is")).with_name("is.lock").touch()
    commit = project.push({"a": "2"})
    assert await asyncio.gather(*(project.mirror.fetch(MAIN) for _ in range(3))) == [{MAIN: commit}] * 3


async def test_those_who_wait_share_one_fetch_and_a_bad_name_fails_only_its_own(project, monkeypatch):
    main, fix = project.push({"a": "1"}), project.push({"a": "2"}, "fix")
    fetches, git = [], Remote.git
    monkeypatch.setattr(Remote, "git", lambda *args: fetches.append(args) or git(*args))
    wanted = [MAIN, "refs/heads/fix", "refs/heads/absent", MAIN]
    found = await asyncio.gather(*map(project.mirror.fetch, wanted))
    assert found == [{MAIN: main}, {"refs/heads/fix": fix}, {}, {MAIN: main}] and len(fetches) == 2

    wanted = [MAIN, MAIN, "refs/heads/a..b", "refs/heads/fix"]
    _, before, bad, after = await asyncio.gather(*map(project.mirror.fetch, wanted), return_exceptions=True)
    assert (before, after) == ({MAIN: main}, {"refs/heads/fix": fix}) and isinstance(bad, Problem)


async def test_the_token_reaches_the_server_and_not_the_disk(project, serve):
    server = serve()
    project.connect(f"{server.url}/widgets.git")
    workspace = await project.start({"a": "1"})
    proof = await project.verify(workspace, {"a": "2"})
    assert await workspace.push(proof.commit, BRANCH)
    header = server.requests[0][1].split()[1].encode()
    stored = b"".join(file.read_bytes() for file in project.folder.rglob("*") if file.is_file())
    assert TOKEN.encode() not in stored and header not in stored


@pytest.mark.parametrize(
    ("status", "kind"), [(502, Outage), (429, Outage), (401, Problem), (403, Refusal), (404, Refusal)]
)
async def test_a_server_error_says_what_should_happen_next(project, serve, status, kind):
    server = serve()
    server.status = status
    project.connect(f"{server.url}/widgets.git")
    with pytest.raises(Problem) as raised:
        await project.mirror.fetch(MAIN)
    assert raised.type is kind


async def test_a_server_that_is_down_is_an_outage(project, serve):
    server = serve()
    server.shutdown()
    server.server_close()
    project.connect(f"{server.url}/widgets.git")
    with pytest.raises(Outage):
        await project.mirror.tip("main")


async def test_the_operators_proxy_is_used(project, serve, monkeypatch):
    forge, proxy = serve(), serve()
    proxy.status = 502
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    project.connect(f"{forge.url}/widgets.git")
    with pytest.raises(Outage):
        await project.mirror.fetch(MAIN)
    assert proxy.requests and not forge.requests


@pytest.mark.parametrize(
    ("given", "url", "gets_token"),
    [
        ("../lib.git", "https://forge.example/acme/lib.git", True),
        ("git@forge.example:acme/lib.git", "https://forge.example/acme/lib.git", True),
        ("ssh://git@other.example:22/lib.git", "https://other.example/lib.git", False),
        ("http://forge.example/lib.git", "http://forge.example/lib.git", False),
    ],
)
def test_only_the_same_server_gets_the_token(given, url, gets_token):
    assert Remote("https://forge.example/acme/w.git", token).sibling(given) == Remote(
        url, token if gets_token else None
    )


def test_a_submodule_on_the_operators_disk_is_refused():
    with pytest.raises(Refusal, match="https://"):
        Remote("https://forge.example/acme/w.git", token).sibling("/srv/private.git")


async def test_house_rules_and_agent_files_are_plain_files_of_a_bounded_size(project):
    (project.clone / "AGENTS.md").symlink_to("CLAUDE.md")
    (project.clone / "opencode.jsonc").symlink_to("CLAUDE.md")
    agent_files = {".claude/skills/x/SKILL.md": b"s", ".opencode/agents/a.md": b"a", "prompts/b.txt": b"b"}
    agent_files[".opencode/opencode.json"] = b'["{file:../prompts/b.txt}", "{file:../AGENTS.md}", "{file:~/own}"]'
    commit = await project.fetched(
        {
            "CLAUDE.md": "\ufeffBe brief\r\n",
            "docs/contributing.rst": "x" * 100_000,
            ".github/PULL_REQUEST_TEMPLATE/fix.md": "## Why",
            ".opencode/plugins/run.js": "",
            ".agents/skills/big/data": "x" * 600_000,
            **agent_files,
        }
    )
    rules = await project.mirror.house_rules(commit)
    assert len(rules.pop("docs/contributing.rst")) < 25_000
    assert rules == {"CLAUDE.md": "Be brief\n", ".github/PULL_REQUEST_TEMPLATE/fix.md": "## Why"}
    assert await project.mirror.agent_files(commit) == agent_files


async def test_subjects_come_newest_first(project):
    first, _, last = (project.push({}, message=f"{title}\n\nBody") for title in ("One", "Two", "Three"))
    await project.mirror.fetch(MAIN)
    assert await project.mirror.subjects(last, since=first) == ["Three", "Two"]
    assert await project.mirror.subjects(last, limit=1) == ["Three"]


async def test_a_patch_starts_at_the_merge_base_and_names_the_lines_shown(project):
    lines = [f"{number}\n" for number in range(1, 31)]
    fork = project.push({"a b.py": "".join(lines), "gone": "x\n"})
    base = await project.fetched({"later": "x"})
    lines[11], lines[27] = "++ b/other\n", "new\n"
    files = {"a b.py": "".join(lines), 'é"x': "1\n", "gone": None, ".gitattributes": "* -diff\n"}
    head = await project.fetched(files, "work", fork)
    assert "later" not in await project.mirror.patch(base, head, 10_000)
    assert (await project.mirror.patch(base, head, 100)).endswith("\n[the diff is cut here, at 100 bytes]\n")
    shown = {"a b.py": {*range(9, 16), *range(25, 31)}, 'é"x': {1}, ".gitattributes": {1}}
    assert await project.mirror.commentable_lines(base, head) == shown
