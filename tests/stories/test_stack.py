"""The main job on other agents, other ways to sign in, and a real Gitea."""

import shutil

import pytest

from tests.agents.bench import AGENTS_PATH
from tests.forge.gitea_server import running_gitea
from tests.parts import need
from tests.stories.puppet import Held
from tests.stories.scripts import final, playing, writing
from tests.stories.world import until

PROGRAMS = {"claude": "claude-agent-acp", "codex": "codex-acp", "gemini": "gemini"}


def test_each_acp_agent_takes_an_issue_to_the_merge_under_another_vendors_review(new_world):
    for program in PROGRAMS.values():
        need(shutil.which(program, path=AGENTS_PATH) or program)
    routes = {f"@{preset}": {"driver": "acp", "preset": preset} for preset in PROGRAMS}
    config = {"routes": routes, "agent": {"review": {"driver": "opencode"}}}
    world = new_world(
        model=playing(lambda prompt: writing(prompt.partition("It should read ")[2].split()[0])), config=config
    )
    world.start(PATH=AGENTS_PATH)
    for preset, family in (("claude", "claude"), ("codex", "gpt"), ("gemini", "gemini")):
        world.model.requests.clear()
        number = world.run(f"@{preset} please", body=f"It should read {preset} instead.")
        world.land(number)
        assert world.file("main", "greeting.txt") == preset
        models = {
            role: {each.model for each in world.model.requests if each.role == role} for role in ("dev", "review")
        }
        assert all(model.startswith(family) for model in models["dev"]) and models["review"] == {"text"}
        assert world.ticket(number)["cost_usd"] > 0


def test_an_apps_token_that_expires_during_the_run_is_renewed(new_world, tmp_path):
    world = new_world(account="acme-app[bot]")
    app = world.api("POST /_stand-in/apps", {"slug": "acme-app"})
    (tmp_path / "app.pem").write_text(app["pem"])
    world.configure({"mention": None, "forge": {"app_id": app["id"], "app_key": str(tmp_path / "app.pem")}})
    del world.env["TOWLINE_TOKEN"]
    number = world.start().run("@acme-app add it", dev=(dev := Held()))
    dev.wait()
    world.api.fault("fail", method="POST", path="/access_tokens$", times=2)
    world.api("DELETE /_stand-in/installation-tokens")
    dev.release()
    assert world.land(number)["user"]["login"] == "acme-app[bot]"
    assert world.agent.roles(number) == ["plan", "dev", "review"]


def test_a_fine_grained_token_on_enterprise_server_reads_ci_without_the_checks_api(new_world):
    world = new_world()
    world.configure({"forge": {"api_url": f"{world.url}/api/v3"}})
    number = world.start(TOWLINE_TOKEN="standin-fine-bot").run()
    pull = world.ready(number)
    world.review(pull)
    job = {"name": "ci", "conclusion": "success"}
    world.api("POST /_stand-in~/runs", {"head_sha": pull["head"]["sha"], "jobs": [job]})
    world.reaches(number, ending="merged")


@pytest.fixture(scope="module")
def gitea():
    with running_gitea("maint", "bot", "guest") as server:
        maint = server.api("maint")
        maint.post("/orgs", json={"username": "acme"})
        maint.post("/orgs/acme/repos", json={"name": "widgets", "default_branch": "main"})
        maint.put("/repos/acme/widgets/collaborators/bot", json={"permission": "write"})
        yield server


@pytest.mark.parametrize("by_webhook", [False, True])
def test_the_whole_pipeline_on_gitea(new_world, gitea, by_webhook):
    def review(prompt):
        finding = {"severity": "must_fix", "text": "Still misspelt.", "path": "greeting.txt", "line": 1}
        is_first = "The last review" not in prompt
        return [final("Looked.", decision="approve", findings=[finding] if is_first else [])]

    word = "hooked" if by_webhook else "polled"
    config = {"authors": ["maint"], "forge": {"kind": "gitea", "api_url": gitea.api_url}}
    config |= {"triage": {"auto": True, "start": True}, "merge": {"auto_kinds": ["chore"] if by_webhook else []}}
    world = new_world(model=playing(lambda _: writing("hullo"), lambda _: writing(word), review), config=config)
    remote = gitea.url.replace("//", f"//maint:{gitea.tokens['maint']}@") + "/acme/widgets.git"
    world.api.git("push", "--force", remote, "HEAD:refs/heads/main")

    def api(method, path, body=None, user="maint"):
        return gitea.api(user).request(method, f"/repos/acme/widgets{path}", json=body).json()

    if by_webhook:
        hook = {"url": f"http://127.0.0.1:{world.port}/webhook", "content_type": "json", "secret": "a-hook-secret"}
        events = ["issues", "issue_comment", "pull_request", "push", "status"]
        api("POST", "/hooks", {"type": "gitea", "active": True, "events": events, "config": hook})
    secret = {"TOWLINE_WEBHOOK_SECRET": "a-hook-secret"} if by_webhook else {}
    world.start(poll=600 if by_webhook else 1, TOWLINE_TOKEN=gitea.tokens["bot"], **secret)
    assert "authors" in world.log()

    if by_webhook:
        number = api("POST", "/issues", {"title": "Misspelt", "body": "It says helo."})["number"]
        ticket = world.reaches(number, "Waiting for CI", turn=1)
    else:
        number = api("POST", "/issues", {"title": "Misspelt", "body": "It says helo."}, "guest")["number"]
        world.reaches(number, "not trusted")
        api("POST", f"/issues/{number}/comments", {"body": "/run"})
        ticket = world.reaches(number, "Waiting for approval", turn=1)
        api("POST", f"/pulls/{ticket['pr']}/reviews", {"event": "APPROVED", "commit_id": ticket["head"]})
    api("POST", f"/statuses/{ticket['head']}", {"state": "success", "context": "ci"})
    world.reaches(number, ending="merged")
    until(
        "the label",
        lambda: {x["name"] for x in api("GET", f"/issues/{number}")["labels"]} == {"kind/chore", "agent/done"},
    )
    assert api("GET", f"/issues/{number}")["state"] == "closed"
    assert gitea.api("maint").get("/repos/acme/widgets/raw/greeting.txt").text == f"{word}\n"
    assert [branch["name"] for branch in api("GET", "/branches")] == ["main"]
