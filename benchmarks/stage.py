"""The stories' world, with the stand-in in a process of its own, a shell script for an agent and instant people."""

import contextlib
import json
import os
import subprocess
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

from tests.stories import world
from tests.stories.world import TOWLINE, World

PATIENCE = 600
BASELINES = ("floor", "poller")
CHANGE = "mkdir -p parts && echo $n > parts/$n.cfg && echo test -f parts/$n.cfg > tests/part-$n.sh"
"""Code and a test, so that Towline also has to show what the test is worth."""
HANDS_OFF = {"triage": {"auto": True, "start": True, "addendum": True}, "merge": {"auto_kinds": ["chore"]}}
NO_BUDGET = {"budget": {"day_runs": 100_000}}


def agent(seconds=0, change=CHANGE):
    command = ["sh", "-c", Path(__file__).with_name("agent.sh").read_text(), "agent", str(seconds)]
    # The gate would hold a change to files that the reviewer's command names.
    return {"agent": {"driver": "command", "command": [*command, change], "review": {"command": command}}}


def until(what, test):
    """Asks seldom, so as to leave the machine to what is measured."""
    deadline = time.monotonic() + PATIENCE
    while not (value := test()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return value


@contextlib.contextmanager
def _stand_in(folder, users):
    users = users | dict.fromkeys(BASELINES, "write")
    command = [TOWLINE, "stand-in", "--dir", str(folder), *(f"--user={name}:{may}" for name, may in users.items())]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


class Stage(World):
    def __init__(self, folder, config=None, **more):
        usual = NO_BUDGET if more.get("model") else NO_BUDGET | agent() | {"sandbox": {"hosts": None}}
        with mock.patch.object(world, "running", _stand_in):
            super().__init__(folder, usual | (config or {}), **more)
        self.api.http.timeout = PATIENCE
        self._moments = defaultdict(threading.Event)

    def start(self, *flags):
        """With the polling intervals that users get."""
        log = self.dir / f"daemon-{time.time_ns()}.log"
        flags = flags if "--config" in flags else ("--config", "towline.toml", *flags)
        with log.open("wb") as out:
            command = [TOWLINE, "run", "--port", str(self.port), *flags]
            self.daemon = daemon = subprocess.Popen(command, env=self.env, cwd=self.dir, stdout=out, stderr=out)
        self.callback(self.stop, daemon)
        until("the daemon", lambda: "ready:" in log.read_text() or daemon.poll() is not None)
        assert daemon.poll() is None, log.read_text()
        return self

    def slow_down(self, delay):
        """Each request of Towline and of the baselines takes that much longer, git's too. People stay instant."""
        self.api("DELETE /_stand-in/faults")
        for user in (self.account, *BASELINES) if delay else ():
            for git in (False, True):
                self.api.fault("delay", user=user, git=git, seconds=delay, times=-1)

    def seed_issues(self, count, **fields):
        return self.api("POST /_stand-in~/issues", {"count": count, "user": "maint", "age_seconds": 86400} | fields)

    # People and CI

    def play_people(self, ci=True, approve=True):
        """CI passes as soon as a pull request opens, and a person approves as soon as they are asked."""
        stage = self

        class Receiver(BaseHTTPRequestHandler):
            def do_POST(self):
                event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(204)
                self.end_headers()
                if pull := event.get("pull_request"):
                    if ci and event["action"] == "opened":
                        stage.ci(pull)
                    if approve and event["action"] == "review_requested":
                        stage.review(pull)
                    stage._moments[int(pull["head"]["ref"].rpartition("-")[2]), event["action"]].set()

            def log_message(self, *_):
                pass

        server = self.enter_context(HTTPServer(("127.0.0.1", 0), Receiver))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        hook = {"url": f"http://127.0.0.1:{server.server_port}/", "content_type": "json"}
        self.api("POST ~/hooks", {"config": hook, "events": ["pull_request"]})
        return self

    def wait_for(self, number, action):
        """Until people have dealt with that action on the issue's pull request."""
        happened = self._moments[number, action].wait(PATIENCE)
        assert happened, f"#{number} was never {action}: {self.ticket(number)}\n{self.log()[-2000:]}"

    def wait_until_over(self, number):
        def is_over():
            ticket = self.ticket(number)
            assert ticket.get("status") not in ("blocked", "failed"), ticket["reason"]
            return ticket.get("status") == "finished"

        until(f"#{number} to end", is_over)

    # Meters

    def traffic(self, user=None, kind=""):
        return self.api(f"GET /_stand-in/log?user={user or self.account}&bodies=false{kind and f'&kind={kind}'}")

    def counts(self, user=None):
        return defaultdict(int, self.api("GET /_stand-in/counts").get(user or self.account, {}))

    def forget_traffic(self):
        self.api("DELETE /_stand-in/log")

    def memory(self, field="VmRSS"):
        """The daemon's, in MB. `VmHWM` is its peak."""
        lines = Path(f"/proc/{self.daemon.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6

    def cpu(self):
        """The seconds that the daemon has used, without its children."""
        fields = Path(f"/proc/{self.daemon.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
