from tests.forge.gitea_server import running_gitea
from tests.parts import need
from tests.setup.conftest import COMMAND_AGENT
from towline.settings.load import load


def test_init_recognises_a_real_gitea_and_the_other_commands_work_on_it(desk):
    need("bwrap")
    with running_gitea("maint") as gitea:
        gitea.api("maint").post("/user/repos", json={"name": "widgets", "auto_init": True, "private": True})
        desk.api.git("remote", "set-url", "origin", f"{gitea.url}/maint/widgets.git")
        desk.monkeypatch.setenv("TOWLINE_TOKEN", gitea.tokens["maint"])
        desk.config.write_text(COMMAND_AGENT)
        assert "account       maint" in desk("init", "--yes", "--check", "test -f README.md")
        assert (load(desk.config).forge.kind, load(desk.config).forge.api_url) == ("gitea", gitea.api_url)
        desk("labels", "sync")
        assert "0 created, 0 updated" in desk("labels", "sync", "--update")
        found = desk.findings("--trial")
    assert {found[check]["status"] for check in ("git access", "permissions", "labels", "check")} == {"ok"}
