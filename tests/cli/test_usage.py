import re
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.cli.console import as_json, towline
from tests.operations.stock import REPO
from towline.cli import PLACES, running

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/cli.md").read_text(encoding="utf-8")
MANUAL = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
SHOWN = re.findall(r"(?m)(?:`|^|\$ |&& )towline ([a-z][a-z-]+)([^`#\n]*)", MANUAL)


def flags(text):
    return set(re.findall(r"--[a-z-]+", text))


@pytest.mark.parametrize("name", PLACES)
def test_each_command_is_documented_with_the_options_that_it_has(name):
    assert f"  {name} " in towline("--help") and f"`{name}" in PAGE
    shown = towline(name, *["sync"] * (name == "labels"), "--help")
    assert f"towline {name}" in shown
    assert flags(shown) - flags(MANUAL) <= {"--open"}
    assert flags(" ".join(rest for command, rest in SHOWN if command == name)) <= flags(shown)


def test_the_manual_shows_no_other_command():
    assert {"run", "init"} <= {command for command, _ in SHOWN} <= PLACES.keys()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("stauts", "Did you mean `status`?"),
        ("status --jsno", "--json"),
        ("show", "KEY"),
        ("show twelve", "names no ticket"),
        ("run --slots 0", "--slots"),
        ("run --poll nan", "--poll"),
        ("run --port 70000", "--port"),
        ("run --config nowhere.toml", "does not exist"),
        ("run --all", "towline init"),
        ("report --days 0", "--days"),
        ("scan --since yesterday", "2026-03-01"),
        ("scan --since 2999-01-01", "future"),
        ("list --discover nowhere", "not a folder"),
        ("solve https://forge.test/acme/gears/issues/1", "no settings for acme/gears"),
        ("tui", "needs a terminal"),
    ],
)
def test_bad_usage_exits_with_2(stock, words, cause):
    assert cause in towline(*words.split(), code=2)


@pytest.mark.parametrize("words", ["retry 1", "close 1", "cancelround 1", "scan", "web", "trigger clean-up"])
def test_what_needs_the_daemon_says_that_it_is_not_running(stock, words):
    stock.repository()
    stock.ticket(1)
    assert "not running" in towline(*words.split(), code=1)
    assert not any(job["triggered"] for job in as_json("jobs")["jobs"])


@pytest.mark.parametrize("name", ["show", "logs", "retry", "resumetracking", "attach"])
def test_an_unknown_ticket_exits_with_1(stock, name):
    assert "no ticket acme/widgets#9" in towline(name, "Acme/Widgets#9", code=1)


def test_views_of_a_home_that_does_not_exist_are_empty_and_do_not_make_it(stock, monkeypatch):
    monkeypatch.setenv("TOWLINE_HOME", str(home := stock.folder / "none"))
    assert as_json("status")["tickets"] == as_json("list")["repositories"] == as_json("jobs")["jobs"] == []
    assert as_json("report")["total"]["tickets"] == 0
    assert all(towline(name).strip() for name in ("status", "list", "jobs", "report"))
    assert not home.exists()


@pytest.mark.parametrize("name", ["status", "show 1", "list", "report"])
def test_a_newer_or_damaged_store_is_refused_and_left_alone(stock, name):
    stock.database.engine.dispose()
    with closing(sqlite3.connect(stock.database.file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Towline" in towline(*name.split(), code=1)
    stock.database.file.write_bytes(junk := b"no database" * 500)
    assert "damaged" in towline(*name.split(), code=1)
    assert stock.database.file.read_bytes() == junk


def test_a_port_that_is_taken_stops_the_start(stock):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in towline("run", "--config", stock.repository(), "--port", taken.getsockname()[1], code=2)


def test_all_leaves_out_a_checkout_that_lost_its_settings_and_counts_an_alias_once(stock, capsys):
    kept = stock.repository(REPO)
    stock.repository("acme/gears").unlink()
    (alias := stock.folder / "alias").symlink_to(kept.parent)
    assert running.configs([alias / kept.name], registered=True) == [alias / kept.name]
    assert "acme/gears" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "heavy"),
    [
        ("--help", "cyclopts rich"),
        ("status --json", "sqlalchemy pydantic"),
        ("logs 1", "sqlalchemy pydantic"),
        ("show 1", "sqlalchemy"),
    ],
)
def test_the_quick_commands_import_nothing_heavy(stock, words, heavy):
    stock.ticket(1)
    command = [sys.executable, "-X", "importtime", "-m", "towline", *words.split()]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "towline.errors" in imported and not imported & set(heavy.split())


def test_a_reader_that_leaves_early_gets_no_complaint(stock):
    stock.log(stock.ticket(1), "line\n" * 100_000)
    done = subprocess.run(f"'{sys.executable}' -m towline logs 1 | head -1", shell=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("line\n", "")
