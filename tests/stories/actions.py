"""Plays GitHub Actions: takes the stand-in's webhooks, applies the workflow's filter, and boots empty runners."""

import asyncio
import json
import queue
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

import yaml

from tests.stories.world import PATIENCE, TOWLINE
from towline.engine.serverless import workflow
from towline.engine.serverless.ref import StateRef
from towline.settings.load import load
from towline.workspace.remote import Remote

SECRET = "a-secret-for-the-state-ref"


def _follow(value, path):
    for at, name in enumerate(path):
        if name == "*":
            return [_follow(item, path[at + 1 :]) for item in value or ()]
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _contains(whole, part):
    return (part or "").lower() in ([each.lower() for each in whole] if type(whole) is list else (whole or "").lower())


def boots_for(text, name, payload):
    """Whether the event starts the workflow's job. It knows as much of Actions' expressions as the workflow uses."""
    parsed = yaml.safe_load(text)
    # To YAML 1.1, `on` is a truth value.
    trigger = parsed[True].get(name, {"types": []}) or {}
    if "types" in trigger and payload.get("action") not in trigger["types"]:
        return False
    github = {"event_name": name, "event": payload, "repository": "acme/widgets", "workflow": parsed["name"]}

    def in_python(token):
        word = token[0]
        if word.startswith("github."):
            return f"look({word.split('.')[1:]})"
        return repr(word[1:-1]) if word[0] == "'" else {"&&": "and", "||": "or", "!": "not "}[word]

    source = re.sub(r"'[^']*'|github\.[\w.*]+|&&|\|\||!(?!=)", in_python, parsed["jobs"]["towline"]["if"])
    functions = {
        "look": lambda path: _follow(github, path),
        "join": ",".join,
        "fromJSON": json.loads,
        "toJSON": json.dumps,
        "contains": _contains,
        "startsWith": lambda text, part: (text or "").lower().startswith(part.lower()),
    }
    return bool(eval(f"({source})", functions))


class Actions:
    def __init__(self, world):
        self.world, self.booted, self.ignored = world, [], []
        self._text = workflow.text(load(world.dir / "towline.toml"))
        self._runners, events = count(), queue.Queue()
        self._events, self._main = events, world.api.fetch("main")

        class Receiver(BaseHTTPRequestHandler):
            def do_POST(self):
                events.put(
                    (self.headers["X-GitHub-Event"], json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                )
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        server = world.enter_context(HTTPServer(("127.0.0.1", 0), Receiver))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        world.callback(server.shutdown)
        hook = {"url": f"http://127.0.0.1:{server.server_port}/", "content_type": "json"}
        world.api("POST ~/hooks", {"config": hook, "events": ["*"]})

    def events(self):
        """Those since the last call that pass the filter. Deliveries keep their order, so one of ours ends them."""
        self.world.api(f"POST ~/statuses/{self._main}", {"state": "pending", "context": "no more"})
        passed = []
        while (event := self._events.get(timeout=PATIENCE))[1].get("context") != "no more":
            (passed if boots_for(self._text, *event) else self.ignored).append(event)
        return passed

    def start(self, event=("schedule", {}), **env):
        world, runner = self.world, next(self._runners)
        payload, log = world.dir / f"event-{runner}.json", world.dir / f"daemon-{runner:03}.log"
        payload.write_text(json.dumps(event[1]))
        given = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": event[0], "GITHUB_EVENT_PATH": str(payload)}
        given |= {"TOWLINE_HOME": str(world.dir / f"runner-{runner}"), workflow.SECRET: SECRET}
        with log.open("wb") as out:
            command = [TOWLINE, "run", "--once"]
            process = subprocess.Popen(command, env=world.env | given | env, cwd=world.dir, stdout=out, stderr=out)
        world.callback(world.stop, process)
        self.booted.append(f"{event[0]} {event[1].get('action', '')}".strip())
        return process

    def finish(self, process, code=0):
        assert process.wait(PATIENCE) == code, self.world.log()

    def replay(self):
        """Gives each event a runner of its own, also where Actions would have dropped it from the queue."""
        while events := self.events():
            for event in events:
                self.finish(self.start(event))

    def state(self, change=None):
        """The files in the state ref, after changing them as only the secret's holder can."""

        async def token():
            return "standin-token-maint"

        async def visit():
            remote = Remote(f"{self.world.url}/acme/widgets.git", token)
            ref = StateRef(self.world.dir / "state.git", remote, SECRET, self.world.api("GET ~")["id"])
            files = await ref.read()
            assert not change or await ref.advance(files | change, "Change the state")
            return files

        return asyncio.run(visit())

    def ticket(self, number):
        rows = map(json.loads, self.state()["store.jsonl"].splitlines()[1:])
        return next(row for table, row in rows if table == "ticket" and row["number"] == number)
