import json
import tomllib
from types import SimpleNamespace

import pytest

from tests.parts import need
from towline.agents.opencode.operator import Operator
from towline.engine.serverless import workflow
from towline.rehearsal.model import ScriptedModel, steps
from towline.settings.load import load
from towline.store import repositories
from towline.store.database import Database

MODELS = {"a/text": {"capabilities": {"input": ["text"]}}, "a/eyes": {"capabilities": {"input": ["text", "image"]}}}
REAL_SETUP = Operator.setup


@pytest.fixture(autouse=True)
def opencode(monkeypatch):
    """Starting the real one takes seconds, so only one test does."""
    known = SimpleNamespace(default="a/eyes", models=MODELS)

    async def setup(_):
        return known

    monkeypatch.setattr(Operator, "setup", setup)
    return known


def written(desk):
    return tomllib.loads(desk.config.read_text())


def test_it_finds_everything_and_saves_only_that(desk, tmp_path):
    need("opencode")
    desk.monkeypatch.setattr(Operator, "setup", REAL_SETUP)
    with ScriptedModel(steps("unused")) as model:
        for name, value in model.environment(tmp_path / "opencode").items():
            desk.monkeypatch.setenv(name, value)
        printed = desk("init", "--yes")
    assert written(desk) == {
        "repo": "acme/widgets",
        "forge": {"api_url": f"{desk.api.url}/api/v3"},
        "agent": {"model": model.name},
        "work": {"checks": [["make", "test"]]},
    }
    assert "account       bot" in printed and "?" not in printed and not model.requests and not desk.writes()
    assert "# must pass" in desk.config.read_text()
    with Database(f"sqlite:///{desk.state}/towline.db").transaction() as connection:
        assert [(r.name, r.config) for r in repositories.registered(connection)] == [("acme/widgets", str(desk.config))]


def test_it_asks_only_for_what_is_missing_and_again_after_a_bad_answer(desk, opencode):
    opencode.default = None
    desk.api.git("remote", "remove", "origin")
    (desk.checkout / "Makefile").unlink()
    answers = [
        "",
        "widgets",
        " Acme/Widgets ",
        "a/txet",
        "",
        "a/text",
        "a/eyes",
        "a && b",
        "sh 'my tests.sh'",
        "?",
        "n",
    ]
    printed = desk("init", "--api-url", desk.api.url, typed="\r\n".join(answers))
    for complaint in ('look like "owner/name"', "Try a/text", "a/text cannot see images. Try a/eyes", "sh -c 'a && b'"):
        assert complaint in printed
    settings = load(desk.config)
    assert (settings.repo, settings.agent.model, settings.agent.media_model) == ("acme/widgets", "a/text", "a/eyes")
    assert settings.work.checks == (("sh", "my tests.sh"),)


def test_flags_skip_the_questions_and_enter_takes_the_trial(desk):
    need("bwrap")
    desk.configure()
    printed = desk("init", "--setup", "touch made", "--check", "sh check.sh", "--mention", "Bot", typed="\n")
    assert printed.count("? ") == 2 and "sh check.sh passes on main" in printed
    assert load(desk.config).mention == "@bot"


def test_a_persons_values_comments_and_line_ends_are_kept(desk):
    mine = '# Ours.\r\n[work]\r\nchecks = [["true"]]  # quick\r\n\r\n[triage]\r\nstart = false\r\n'
    desk.config.write_bytes(mine.encode())
    printed = desk("init", "--yes", "--preset", "hands-off", "--check", "false")
    assert "triage.start, work.checks" in printed
    after = desk.config.read_bytes()
    assert set(mine.split("\r\n")) <= set(after.decode().split("\r\n"))
    settings = load(desk.config)
    assert (settings.triage.auto, settings.triage.start, settings.triage.addendum) == (True, False, True)
    assert settings.merge.auto_kinds == ("chore", "wiki", "test") and settings.work.checks == (("true",),)
    assert "unchanged" in desk("init", "--yes") and desk.config.read_bytes() == after


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model", "b/none"], "no model b/none"),
        (["--media-model", "a/text"], "cannot see images"),
        (["--mention", "two words"], "@acme-bot"),
        (["--check", "x", "--no-checks"], "contradict"),
        (["--forge", "gitea", "--actions"], "for GitHub"),
    ],
)
def test_a_bad_flag_writes_nothing(desk, flags, cause):
    assert cause in desk("init", "--yes", *flags, code=2)
    assert not desk.config.exists() and not desk.state.exists()


def test_a_broken_file_is_left_as_it_is(desk):
    desk.config.write_text("[work]\nchekcs = []\n")
    assert "Did you mean checks?" in desk("init", "--yes", code=2)
    assert desk.config.read_text() == "[work]\nchekcs = []\n"


def test_a_wrong_token_is_only_a_warning(desk):
    desk.monkeypatch.setenv("TOWLINE_TOKEN", "not-the-right-token")
    printed = desk("init", "--yes")
    assert "! account" in printed and "not-the-right-token" not in printed and desk.config.exists()


def test_it_imports_the_earlier_systems_settings(desk):
    theirs = {"model": "a/text", "mediaModel": {"model": "a/eyes"}, "check": False, "authors": ["Maint"]}
    theirs |= {"everySeconds": 9, "autoMerge": {"enabled": False, "comments": ["ship it"]}, "baseBranch": "next"}
    (desk.checkout / ".opencode").mkdir()
    (desk.checkout / ".opencode/automation.json").write_text(json.dumps(theirs))
    assert "without everySeconds" in desk("init", "--yes", "--base", "main")
    settings = load(desk.config)
    assert (settings.mention, settings.authors, settings.agent.media_model) == ("@opencodebot", ("maint",), "a/eyes")
    assert (settings.merge.enabled, settings.merge.phrases) == (False, ("ship it",))
    assert (settings.work.checks, settings.work.base) == ((), "main")


def test_actions_gets_one_workflow_and_word_of_the_token(desk):
    assert "start no CI" in desk("init", "--yes", "--actions")
    (file,) = desk.checkout.glob(".github/workflows/*")
    assert file.read_text() == workflow.text(load(desk.config))
    file.write_text("edited")
    assert "Delete it" in desk("init", "--yes", "--actions") and file.read_text() == "edited"
