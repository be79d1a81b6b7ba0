from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.agents.permissions import Places, Policy, matches
from towline.core.reports import Access
from towline.settings.model import PermissionRule


def rule(effect, action, resource="*"):
    return PermissionRule(action=action, resource=resource, effect=effect)


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "out").symlink_to("/etc")
    (tmp_path / "alias").symlink_to("keys/../keys/a.pem")
    (tmp_path / "loop").symlink_to("loop")
    places = Places(Path("/workspace"), tmp_path, extra=(Path("/data"),))
    return lambda *rules, role="dev", decided=None: Policy(role, places, rules, decided or {})


@pytest.mark.parametrize("path", ["a.py", "/workspace/a.py", "/tmp/a", "/data/set", "../workspace/a.py", "loop"])
def test_our_own_files_need_no_asking(policy, path):
    assert policy(rule("ask", "*")).judge("read", [path]) is True


@pytest.mark.parametrize(
    ("path", "canonical"),
    [
        ("/workspace-2/a", "/workspace-2/a"),
        ("out/passwd", "/etc/passwd"),
        ("out/../usr/a", "/usr/a"),
        ("/tmp/../a", "/a"),
    ],
)
def test_a_sibling_or_an_escaping_link_is_asked_about_by_its_real_name(policy, path, canonical):
    assert policy(rule("ask", "read")).judge("read", [path]) == Access("read", (canonical,))


def test_a_rule_that_names_a_path_holds_in_the_workspace_and_through_links(policy):
    assert policy(rule("ask", "edit", "keys/*")).judge("edit", ["alias"]) == Access("edit", ("keys/a.pem",))


def test_an_answer_covers_exactly_what_was_asked(policy):
    allowed = policy(rule("ask", "shell"), decided={Access("shell", ("ls",)): True, Access("shell", ("pwd",)): False})
    assert (allowed.judge("shell", ["ls"]), allowed.judge("shell", ["pwd"])) == (True, False)
    assert allowed.judge("shell", ["ls", "rm a"]) == Access("shell", ("ls", "rm a"))


def test_an_allowed_folder_is_not_asked_about_again_for_each_file(policy):
    allowed = policy(rule("ask", "external_directory"), decided={Access("external_directory", ("/etc/*",)): True})
    assert (allowed.judge("external_directory", ["/etc/*"]), allowed.judge("read", ["/etc/hosts"])) == (True, True)


def test_the_project_makes_exceptions_to_its_own_rules_but_not_to_the_operators(policy):
    project = [rule("deny", "shell"), rule("allow", "shell", "git *")]
    assert policy().judge("shell", ["git"], project) is True
    assert policy(rule("allow", "shell")).judge("shell", ["ls"], project) is False
    assert policy(rule("ask", "shell")).judge("shell", ["git"], project) == Access("shell", ("git",))


@pytest.mark.parametrize(("role", "action"), [("plan", "read"), ("triage", "shell"), ("triage", "edit")])
def test_no_rule_widens_a_role(policy, role, action):
    assert policy(rule("allow", "*"), role=role).judge(action, ["a"]) is False


def test_brackets_in_a_pattern_are_plain_text():
    assert (matches("pages/[id]*", "pages/[id].tsx"), matches("pages/[id]*", "pages/i.tsx")) == (True, False)


RULES = st.builds(
    rule, st.sampled_from(["allow", "ask"]), st.sampled_from(["*", "shell"]), st.text("rm *?", max_size=4)
)


@given(st.lists(RULES), st.lists(RULES))
def test_a_denial_wins_wherever_it_stands_and_whatever_was_allowed(before, after):
    rules = (*before, rule("deny", "shell", "rm *"), *after)
    policy = Policy("dev", Places(Path("/workspace"), Path("/nowhere")), rules, {Access("shell", ("ls", "rm r")): True})
    assert policy.judge("shell", ["ls", "rm r"]) is False
