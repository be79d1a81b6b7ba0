import shutil

import pytest

from tests.parts import need
from towline.engine.serverless import workflow

CHECKED = '[work]\nsetup = [["touch", "made"]]\nchecks = [["sh", "check.sh"]]\n'


@pytest.fixture(autouse=True)
def sandbox():
    need("bwrap")


def told(finding):
    return f"{finding['status']}: {finding['detail']} {finding['remedy']}"


def test_a_good_set_up_passes_and_nothing_changes(desk):
    desk.configure(f'{CHECKED}[merge]\nrequired_checks = ["ci"]')
    found = desk.findings("--trial")
    assert {check: each["status"] for check, each in found.items() if each["status"] != "ok"} == {"labels": "warning"}
    assert found.keys() >= {"token", "permissions", "git access", "agent", "sandbox", "branch rules", "disk", "check"}
    assert not desk.writes() and not desk.state.exists() and not (desk.checkout / "made").exists()
    assert "→ Run `towline labels sync`." in desk("doctor")


@pytest.mark.parametrize(
    ("settings", "check", "words"),
    [
        ('[work]\nchecks = [["sh", "-c", "echo it is bent; false"]]', "check", "it is bent"),
        ('[work]\nsetup = [["false"]]', "set-up", "work.setup"),
        ('[work]\nchecks = [["no-such-program"]]', "commands", "no-such-program"),
        ('[work]\nbase = "gone"', "git access", "work.base"),
        ("[work]\nmin_free_mb = 1_000_000_000_000", "disk", "Free some space"),
        ('[agent.dev]\ninstructions = "gone.md"', "instructions", "gone.md"),
        ('[agent.review]\ndriver = "acp"\ncommand = ["true"]', "agent", "expose_login"),
        ('repo = "acme/absent"', "token", "acme/absent"),
    ],
)
def test_each_fault_is_named_with_its_remedy(desk, settings, check, words):
    desk.configure(settings)
    finding = told(desk.findings("--trial", code=1)[check])
    assert finding.startswith("failed") and words in finding


def test_a_reader_is_told_by_both_the_api_and_git(desk):
    desk.configure()
    desk.monkeypatch.setenv("TOWLINE_TOKEN", "standin-token-guest")
    found = desk.findings(code=1)
    assert "guest cannot push" in told(found["token"]) and "Could not push" in told(found["git access"])


def test_rules_that_the_settings_cannot_meet(desk):
    desk.configure('[merge]\nrequired_checks = ["ci"]')
    desk.api.rule("required_signatures")
    assert "work.signing_key" in told(desk.findings(code=1)["branch rules"])


def test_a_broken_file_and_a_damaged_store_hide_no_other_check(desk):
    desk.config.write_text("[sandbox")
    desk.state.mkdir()
    (desk.state / "towline.db").write_bytes(junk := b"not a database" * 100)
    desk.monkeypatch.setattr("towline.agents.opencode.program.OLDEST", (99,))
    found = desk.findings(code=2)
    assert [check for check, each in found.items() if each["status"] == "failed"] == ["settings", "store", "agent"]
    assert "npm install" in found["agent"]["remedy"] and found["sandbox"]["status"] == "ok"
    assert (desk.state / "towline.db").read_bytes() == junk


def test_without_bubblewrap_it_gives_the_way_forward(desk, tmp_path):
    desk.configure()
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    desk.monkeypatch.setenv("PATH", str(folder))
    found = desk.findings(code=1)
    assert "bubblewrap" in found["sandbox"]["detail"] and found["sandbox"]["remedy"].startswith("Install it")
    assert found["token"]["status"] == "ok"


def test_what_is_allowed_but_weaker_gets_a_warning(desk):
    desk.configure(
        "[sandbox]\nenabled = false\n[agent.dev]\nexpose_login = true\n[agent.investigate]\nexpose_login = true"
    )
    (desk.checkout / workflow.PATH).parent.mkdir(parents=True)
    (desk.checkout / workflow.PATH).touch()
    printed = desk("doctor")
    for words in ("! sandbox", "login visible", "start no CI", "nothing was run", "required_checks"):
        assert words in printed


def test_one_cause_is_one_finding(desk):
    desk.configure('[work]\nbase = "gone"')
    assert [check for check, each in desk.findings(code=1).items() if each["status"] == "failed"] == ["git access"]
    desk.monkeypatch.delenv("TOWLINE_TOKEN")
    assert desk.findings(code=1)["token"]["remedy"].startswith("set TOWLINE_TOKEN")
