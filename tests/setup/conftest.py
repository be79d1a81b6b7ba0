"""An operator's machine: a scratch home, a checkout of a stand-in's repository, and no real login."""

import io
import json
import os

import pytest

from tests import parts
from tests.rehearsal.people import USERS, People
from towline import cli
from towline.rehearsal.standin import running

COMMAND_AGENT = '[agent]\ndriver = "command"\ncommand = ["true"]\n'


class Desk:
    def __init__(self, folder, api, monkeypatch, capsys):
        self.api, self.checkout, self.state = api, api.clone, folder / "state"
        self.config = self.checkout / "towline.toml"
        self.monkeypatch, self._capsys = monkeypatch, capsys

    def __call__(self, *words, typed="", code=0):
        """Runs a command in this process, and gives all that it printed."""
        self.monkeypatch.setattr("sys.argv", ["towline", *words])
        self.monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as exit:
            cli.main()
            raise SystemExit(0)
        printed = "".join(self._capsys.readouterr())
        assert (exit.value.code or 0) == code, printed
        assert "standin-token" not in printed
        return printed

    def configure(self, text=""):
        self.config.write_text(f'{text}\n{COMMAND_AGENT}[forge]\napi_url = "{self.api.url}"\npace = false\n')

    def findings(self, *flags, code=0):
        """The last finding of each check."""
        report = json.loads(self("doctor", "--json", *flags, code=code))
        assert report["ok"] == (code == 0)
        assert all(finding["remedy"] for finding in report["findings"] if finding["status"] != "ok")
        return {finding["check"]: finding for finding in report["findings"]}

    def writes(self):
        return self.api("GET /_stand-in/log?user=bot&kind=write")


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    (checkout := tmp_path / "widgets").mkdir()
    with running(tmp_path / "forge", USERS) as url:
        api = People(url, checkout)
        api.create_repo({"Makefile": "test:\n\ttrue\n", "check.sh": "test -f made\n"})
        api.git("remote", "add", "origin", f"{url}/acme/widgets.git")
        for name in [name for name in os.environ if name not in ("CI", "PYTEST_CURRENT_TEST")]:
            monkeypatch.delenv(name)
        ours = {"HOME": str(tmp_path), "TOWLINE_HOME": str(tmp_path / "state"), "TOWLINE_TOKEN": "standin-token-bot"}
        for name, value in (ours | {"PATH": parts.PATH}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(checkout)
        yield Desk(tmp_path, api, monkeypatch, capsys)
