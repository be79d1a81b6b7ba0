import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.errors import BadSetup
from towline.settings.load import MAX_CHARS, find_config, load
from towline.settings.mistakes import known_keys
from towline.settings.remote import parse_remote

REPO = 'repo = "acme/widgets"\n'


def written(folder, text):
    path = folder / "towline.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def checkout(folder, origin):
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", origin], check=True)
    return folder


def refusal(path):
    with pytest.raises(BadSetup) as caught:
        load(path)
    assert str(path) in str(caught.value) and "\n" not in str(caught.value)
    return str(caught.value)


def test_a_file_as_windows_saves_it_needs_no_checkout(tmp_path):
    settings = load(written(tmp_path, '\ufeffrepo = " Acme/Widgets "\r\n[agent]\r\ninstructions = "rules.md"\r\n'))
    assert (settings.repo, settings.forge.api_url) == ("acme/widgets", "https://api.github.com")
    assert settings.agent.instructions == tmp_path / "rules.md"


@pytest.mark.parametrize(
    ("url", "kind", "api_url"),
    [
        ("https://me:secret@GitHub.com/Acme/Widgets.git/", "github", "https://api.github.com"),
        ("git@github.com:acme/widgets.git", "github", "https://api.github.com"),
        ("github.com-work:acme/widgets", "github", "https://api.github.com"),
        ("ssh://git@ssh.github.com:443/acme/widgets", "github", "https://api.github.com"),
        ("https://me:secret@git.example.com:8443/acme/widgets", "github", "https://git.example.com:8443/api/v3"),
        ("ssh://git@github.example.com:2222/acme/widgets.git", "github", "https://github.example.com/api/v3"),
        ("acme@acme.ghe.com:acme/widgets.git", "github", "https://api.acme.ghe.com"),
        ("http://localhost:3000/git/acme/widgets.git", "gitea", "http://localhost:3000/git/api/v1"),
        ("git@codeberg.org:acme/widgets.git", "gitea", "https://codeberg.org/api/v1"),
        ("git@gitlab.com:acme/widgets.git", "github", None),
        ("git@github.com:acme/widgets.git", "gitea", None),
    ],
)
def test_what_an_origin_says(url, kind, api_url):
    remote = parse_remote(url)
    assert (remote.repo, remote.api_url(kind)) == ("acme/widgets", api_url)


@pytest.mark.parametrize("url", ["/srv/acme/widgets.git", "../acme/widgets", "file:///acme/widgets", "https://a.b/c"])
def test_an_origin_that_names_no_forge(url):
    assert parse_remote(url) is None


def test_a_checkout_needs_no_file_but_a_misspelt_name_is_refused(tmp_path):
    settings = load(checkout(tmp_path, "git@git.example.com:acme/widgets.git") / "towline.toml")
    assert (settings.repo, settings.forge.api_url) == ("acme/widgets", "https://git.example.com/api/v3")
    assert "does not exist" in refusal(tmp_path / "towlin.toml")


def test_the_file_outranks_the_origin(tmp_path):
    checkout(tmp_path, "https://git.example.com/me/widgets")
    fork = load(written(tmp_path, REPO + '[forge]\nkind = "Gitea"\npace = false'))
    assert (fork.repo, fork.forge.api_url, fork.forge.pace) == ("acme/widgets", "https://git.example.com/api/v1", False)
    assert load(written(tmp_path, '[forge]\napi_url = "http://localhost:1"')).forge.api_url == "http://localhost:1"
    assert load(written(tmp_path, 'repo = "acme/unrelated"')).forge.api_url == "https://api.github.com"


def test_outside_a_checkout_the_file_must_exist(tmp_path):
    assert "towline init" in refusal(tmp_path / "towline.toml")
    assert "cannot be read" in refusal(tmp_path)


def test_the_file_is_found_here_or_at_the_root(tmp_path):
    (inner := tmp_path / "src").mkdir()
    assert find_config(inner) == inner / "towline.toml"
    checkout(tmp_path, "git@github.com:acme/widgets")
    assert find_config(inner) == tmp_path / "towline.toml"
    assert written(inner, "") == find_config(inner)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", 'Add repo = "owner/name"'),
        ('repo = "widgets"', 'repo should look like "owner/name"'),
        (REPO + "[work]\nmax_turn = 1", "unknown key work.max_turn. Did you mean max_turns?"),
        (REPO + "[work]\nmaxTurns = 1", "Did you mean max_turns?"),
        (REPO + "[work]\ntimeout = 1", "Did you mean timeout_seconds?"),
        (REPO + "[mrege]", "Did you mean merge?"),
        (REPO + "checks = []", "Did you mean checks, which belongs under [work]?"),
        (REPO + "[merge]\nauthors = []", "belongs above the first table"),
        (REPO + '[routes."@a"]\nmodle = "m"', "routes.@a.modle. Did you mean model?"),
        (REPO + '[[task]]\nnmae = "a"', "task[1].nmae. Did you mean name?"),
        (REPO + "[budget]\nzzz = 1", "The keys here are ticket_usd"),
        (REPO + '[forge]\ntoken = "x"', "TOWLINE_TOKEN"),
        (REPO + '[forge]\nkind = "gitea"', "forge.api_url"),
        (REPO + '[work]\nchecks = ["pytest -q"]', "work.checks[1] should be a list of arguments"),
        (REPO + "[work]\nmax_turns = -1", "work.max_turns should be greater"),
        (REPO + "[budget]\nticket_usd = true", "budget.ticket_usd should be a"),
        (REPO + '[merge]\nmethod = "ff"', "merge.method should be 'squash', 'merge' or 'rebase'"),
        (REPO + '[agent]\ndriver = "command"', "needs agent.command"),
        (REPO + '[sandbox]\nread = ["~no-such-user/a"]', "sandbox.read[1] starts with the home"),
        (REPO + '[task]\nname = "a"', "[[task]]"),
        (REPO + '[[task]]\nname = "a"\ncron = "often"', "task[1].cron should be a cron"),
        (REPO + '[[task]]\nname = "a"\ncron = "0 6 * * 0"\ninterval = 5', "not both"),
        (REPO + '[[task]]\nname = "docs"\n' * 2, "name of its own"),
        (REPO + "[work", "not valid TOML"),
        (REPO + 'mention =\u00a0"@a"', "no-break space"),
        (REPO + "mention = \u201c@a\u201d", "left double quotation mark"),
        (REPO + "[agent]\nmodel = a/b", "Text goes in quotes"),
        (REPO.encode("utf-16"), "Save it as UTF-8"),
        ("#" * (MAX_CHARS + 1), "characters"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, text, message):
    assert message in refusal(written(tmp_path, text))


def test_stray_spaces_round_a_name_are_dropped(tmp_path):
    text = '[agent]\nmodel = "a/b "\n[work]\nbase = " main"\n[merge]\nrequired_checks = ["unit tests "]'
    found = load(written(tmp_path, REPO + text))
    assert (found.agent.model, found.work.base, found.merge.required_checks) == ("a/b", "main", ("unit tests",))


@given(
    st.sampled_from(list(known_keys())), st.sampled_from(["1", "-1.5", "nan", '""', "[]", "[[1]]", "{}", "2027-01-02"])
)
def test_any_value_for_any_key_loads_or_is_refused_in_a_line(tmp_path_factory, key, value):
    path = written(tmp_path_factory.getbasetemp(), f"{REPO}{'.'.join(key)} = {value}")
    try:
        assert load(path).repo == "acme/widgets"
    except BadSetup:
        refusal(path)
