import json
import shlex
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.errors import BadSetup
from towline.operations.setup.choices import PRESETS, parse_command
from towline.operations.setup.document import Document


@given(st.lists(st.text()))
def test_a_quoted_command_comes_back_as_it_was(arguments):
    argv = ["make", *arguments]
    assert parse_command(shlex.join(argv)) == parse_command(json.dumps(argv)) == argv


@pytest.mark.parametrize("text", ["", "a | b", "a > b", "echo $HOME", "pytest t/*.py", "'open", "[1]", "[]", "[oops"])
def test_what_needs_a_shell_or_is_no_command_is_refused(text):
    with pytest.raises(BadSetup):
        parse_command(text)


def test_a_leading_variable_goes_through_env():
    assert parse_command(" TZ=UTC pytest\r\n") == ["env", "TZ=UTC", "pytest"]


@pytest.mark.parametrize(
    "mine",
    [
        "",
        "# no line end",
        "\ufeff[work]\nmax_turns = 1",
        "work = { max_turns = 1 }\n",
        "work.max_turns = 1\ntriage.per_stranger = 2\n",
        '[agent.review]\nmodel = "b/c"\n',
        '[agent.review]\nmodel = "b/c"\n[work]\n[agent.plan]\nmodel = "b/d"\n',
        '[[task]]\nname = "docs"\n',
    ],
)
def test_values_are_added_to_any_layout(tmp_path, mine):
    (path := tmp_path / "towline.toml").write_text(mine)
    document = Document(path)
    document.offer({"repo": "a/b", "agent.model": "m/n", "work.checks": [["x"]], **PRESETS["hands-off"]})
    document.save()
    assert Document(path).settings() == document.settings()
    assert tomllib.loads(path.read_text())["work"]["checks"] == [["x"]]
