"""A `command` agent whose every run is answered by the test, so that a story can script, record and hold it."""

import json
import re
import shlex
import socketserver
import threading
from dataclasses import asdict, dataclass
from itertools import count

# It runs in the sandbox, and reaches the test through `sandbox.hosts`.
PROGRAM = """
import json, os, socket, subprocess, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as line, line.makefile("rw") as file:
    print(json.dumps([os.environ["TOWLINE_ROLE"], sys.stdin.read()]), file=file, flush=True)
    act = json.loads(file.readline())
shown = subprocess.run(act["shell"], shell=True, capture_output=True, text=True, check=True).stdout
print(act["text"].replace("$OUTPUT", shown))
sys.exit(act["exit"])
"""
MENDED = {"greeting.txt": "hello\n", "tests/greeting.sh": "grep -q hello greeting.txt\n"}


@dataclass
class Act:
    """`$OUTPUT` in the text stands for what the shell printed."""

    text: str = ""
    shell: str = "true"
    exit: int = 0


def act(report="Done.", files=None, shell="true", **result):
    writes = [
        f"mkdir -p $(dirname {shlex.quote(name)}) && printf %s {shlex.quote(text)} > {shlex.quote(name)}"
        for name, text in (files or {}).items()
    ]
    block = f"\n\n```json\n{json.dumps(result)}\n```" if result else ""
    return Act(report + block, " && ".join([*writes, shell]))


class Held:
    """Plays `then` once the test releases it."""

    def __init__(self, then=None):
        self.then, self.reached, self.released = then, threading.Event(), threading.Event()

    def wait(self):
        assert self.reached.wait(60), "the agent never got to the held run"

    def release(self):
        self.released.set()


@dataclass
class Run:
    number: int
    role: str
    prompt: str


class Puppet(socketserver.ThreadingTCPServer):
    """Unless scripted, dev adds a file of the issue's own, so that many tickets can share one repository."""

    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.runs, self._scripts, self._serial = self.server_address[1], [], {}, count(1)
        self.scripting = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        """An agent that was stopped has hung up."""

    def script(self, number, **roles):
        """Each role takes an Act, a Held or a function of the Run, or a list of them whose last one repeats."""
        for role, acts in roles.items():
            self._scripts[number, role] = list(acts) if isinstance(acts, list) else [acts]

    def roles(self, number):
        return [run.role for run in self.runs if run.number == number]

    def prompts(self, number, role):
        return [run.prompt for run in self.runs if (run.number, run.role) == (number, role)]

    def play(self, run):
        with self.scripting:
            self.runs.append(run)
        acts = self._scripts.get((run.number, run.role), [None])
        chosen = acts.pop(0) if len(acts) > 1 else acts[0]
        if isinstance(chosen, Held):
            chosen.reached.set()
            chosen.released.wait(240)
            chosen = chosen.then
        return chosen(run) if callable(chosen) else chosen or self._usual(run)

    def _usual(self, run):
        name = f"notes/{run.number}.txt"
        return {
            "triage": act("A small, clear task.", decision="ready", kind="chore"),
            "plan": act("I will add the note.", decision="proceed"),
            "dev": act("Added the note.", {name: "first\n"}, decision="done", title=f"Add note {run.number}"),
            "fix": act("Revised the note.", {name: f"revision {next(self._serial)}\n"}, decision="done"),
            "review": act("Looks right.", decision="approve"),
            "investigate": act("It is misspelt in greeting.txt.", decision="done"),
        }[run.role]


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        role, prompt = json.loads(self.rfile.readline())
        number = int(re.search(r"^## The (?:issue|pull request): \S+#(\d+)$", prompt, re.MULTILINE)[1])
        self.wfile.write(json.dumps(asdict(self.server.play(Run(number, role, prompt)))).encode() + b"\n")
