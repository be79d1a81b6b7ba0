"""`towline demo`, from outside."""

import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
import tomlkit

from tests import parts
from tests.rehearsal.people import People
from tests.stories.world import TOWLINE

AGENT = """
if [ "$TOWLINE_ROLE" = review ]; then printf '```json\\n{"decision": "approve"}\\n```\\n'
elif grep -q 'Correct the greeting'; then echo hello > greeting.txt; echo Corrected.
else echo 'Nothing to do.'; fi
"""


@pytest.fixture
def env(tmp_path):
    parts.need("bwrap")
    for name in ("home", "tmp"):
        (tmp_path / name).mkdir()
    ours = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp"), "COLUMNS": "110"}
    return ours | {"PATH": parts.PATH, "LANG": "C.UTF-8", "TOWLINE_DATABASE_URL": "must not be used"}


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "My Project").mkdir()
    owner = People("", folder)
    owner.git("init", "--template=", "-b", "trunk")
    owner.commit({"greeting.txt": "helo\n"})
    settings = {"authors": ["somebody"], "agent": {"driver": "command", "command": ["sh", "-c", AGENT]}}
    settings["work"] = {"base": "trunk", "checks": [["grep", "hello", "greeting.txt"]]}
    (folder / "towline.toml").write_text(tomlkit.dumps(settings))
    return owner


def demo(env, *words, code=0):
    done = subprocess.run([TOWLINE, "demo", *words], env=env, input="", capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def processes_naming(text):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if text in (process / "cmdline").read_text(errors="replace"):
                yield process.name


def test_the_sample_goes_through_review_feedback_to_the_merge_and_leaves_nothing(env):
    parts.need("opencode")
    parts.need("rg")
    printed = demo(env)
    story = ["model is scripted", "edit bills.py", "Requests changes", "Revising", "Approves", "Merged #2", "Evidence"]
    story += ["New tests on old code", "✅ failed", "+    return [share + 1] * rest", "4 agent runs"]
    assert re.search(".*".join(map(re.escape, story)), printed, re.DOTALL), printed
    assert not [*Path(env["HOME"]).iterdir(), *Path(env["TMPDIR"]).glob("towline*"), *processes_naming(env["TMPDIR"])]


def test_a_users_repository_is_rehearsed_on_a_copy_with_the_dashboard_open(env, project):
    command = [TOWLINE, "demo", "--web", "--repo", project.clone, "--issue", "Correct the greeting"]
    printed = ""
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            while "until Ctrl-C" not in printed and (line := process.stdout.readline()):
                printed += line
            assert "-helo\n+hello" in printed
            with httpx2.Client(trust_env=False, follow_redirects=True) as browser:
                reply = browser.get(printed.split()[-1])
                (ticket,) = browser.get(reply.url.join("/api/tickets")).json()["tickets"]
            assert (ticket["key"], ticket["status"]) == ("demo/my-project#1", "finished")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0 and project.git("status", "--porcelain") == "?? towline.toml"
    project.git("apply", re.search(r"git apply (\S+)", printed)[1])
    assert (project.clone / "greeting.txt").read_text() == "hello\n"


def test_a_ticket_that_stops_short_ends_the_demo_with_its_reason(env, project, tmp_path):
    project.commit({"other.txt": "\n"})
    project.git("clone", "--depth=1", f"file://{project.clone}", str(shallow := tmp_path / "shallow"))
    printed = demo(env, "--repo", shallow, "--issue", "Look around", code=1)
    assert "Nothing to do." in printed and "the ticket is blocked" in printed


def test_bad_arguments_are_refused(env):
    assert "both --repo PATH and --issue" in demo(env, "--repo", ".", code=2)
    assert "not a git checkout" in demo(env, "--repo", env["HOME"], "--issue", "x", code=2)
