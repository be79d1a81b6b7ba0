"""Serves a script on loopback from a thread."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, Self

from towline.rehearsal.model.dialects import BY_PATH_END, CHAT, Json, tool_names
from towline.rehearsal.model.script import Conversation, Failure, Reply, Script, Shell


class ScriptedModel:
    """A context manager. `script` runs in a thread per request, so it may block, and may be replaced at any time."""

    name = "scripted/text"
    vision = "scripted/vision"
    key = "scripted-model-key-0123456789"

    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Conversation] = []
        self.errors: list[Exception] = []
        """What the script raised. The agent got a 400 for each."""

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), partial(_Handler, self))
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def opencode_config(self, catalogue: bool = False) -> Json:
        """An operator's `opencode.json`. Each call costs $0.0045. The catalogue of real models takes long to load."""
        model = {"cost": {"input": 3, "output": 15}, "limit": {"context": 200_000, "output": 8000}}
        inputs = {"text": ["text"], "vision": ["text", "image"]}
        provider = {
            "package": "@opencode/ai/providers/openai-compatible",
            "settings": {"baseURL": f"{self.url}/v1", "apiKey": self.key},
            "models": {name: model | {"capabilities": {"input": kinds}} for name, kinds in inputs.items()},
        }
        off = [f"-opencode.provider.{name}" for name in ("ollama", "lmstudio", "vllm")]
        off += [] if catalogue else ["-opencode.models.dev"]
        return {"model": self.name, "providers": {"scripted": provider}, "plugins": off}

    def environment(self, scratch: Path) -> dict[str, str]:
        """The variables of an operator whose agents know only this model. OpenCode keeps its files in `scratch`."""
        folders = {f"XDG_{kind.upper()}_HOME": str(scratch / kind) for kind in ("config", "data", "state", "cache")}
        return folders | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(self.opencode_config()),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_FREE_MODELS": "1",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": self.key,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": self.key,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": self.key,
        }

    def answer(self, conversation: Conversation) -> Reply:
        self.requests.append(conversation)
        try:
            return self.script(conversation)
        except Exception as error:
            self.errors.append(error)
            return Failure(400, f"The script raised {error!r}")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, model: ScriptedModel, *arguments: Any) -> None:
        self.model = model
        # An agent that is stopped hangs up without waiting for its answer.
        with suppress(ConnectionError):
            super().__init__(*arguments)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0].lower()
        dialect = next((dialect for end, dialect in BY_PATH_END.items() if path.endswith(end)), None)
        if dialect is None:
            return self._fail(Failure(404, f"The scripted model has no {path}"))
        try:
            body = json.loads(content)
            conversation = Conversation(
                model=body.get("model") or path.rpartition("/")[2].partition(":")[0],
                messages=tuple(dialect.messages(body)),
                tools=tuple(tool_names(body)),
                headers={name.lower(): value for name, value in self.headers.items()},
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._fail(Failure(400, f"Not a request for {path}: {error!r}"))
        reply = self.model.answer(conversation)
        if isinstance(reply, Failure):
            return self._fail(reply)
        whole = dialect.whole(reply.call(conversation.tools) if isinstance(reply, Shell) else reply, conversation.model)
        if not (body.get("stream") or ":stream" in path):
            return self._send(200, "application/json", json.dumps(whole), {})
        events = "".join(map(_event, dialect.streamed(whole))) + ("data: [DONE]\n\n" if dialect is CHAT else "")
        return self._send(200, "text/event-stream", events, {})

    def _fail(self, failure: Failure) -> None:
        error = {"type": failure.code, "code": failure.code, "message": failure.message}
        self._send(failure.status, "application/json", json.dumps({"type": "error", "error": error}), failure.headers)

    def _send(self, status: int, kind: str, text: str, headers: Mapping[str, str]) -> None:
        content = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": str(len(content)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
