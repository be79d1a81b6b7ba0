"""Delivers webhooks: in order for each receiver, and once, as GitHub never tries again by itself."""

import contextlib
import hmac
import http.client
import json
import queue
import threading
import uuid
from dataclasses import dataclass, field
from urllib.parse import urlencode, urlsplit

from towline.rehearsal.standin.records import Hook, Json


@dataclass
class Delivery:
    hook: Hook
    event: str
    payload: Json
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))


class Courier:
    def __init__(self) -> None:
        self._rounds: dict[str, queue.SimpleQueue[Delivery | None]] = {}
        self.outcomes: list[Json] = []

    def send(self, delivery: Delivery) -> None:
        receiver = urlsplit(delivery.hook.config["url"]).netloc
        if receiver not in self._rounds:
            self._rounds[receiver] = queue.SimpleQueue()
            threading.Thread(target=self._work, args=[self._rounds[receiver]], daemon=True).start()
        self._rounds[receiver].put(delivery)

    def close(self) -> None:
        for waiting in self._rounds.values():
            waiting.put(None)

    def _work(self, waiting: queue.SimpleQueue[Delivery | None]) -> None:
        while delivery := waiting.get():
            about = {"guid": delivery.guid, "event": delivery.event, "action": delivery.payload.get("action")}
            self.outcomes.append(about | {"status": post(delivery)})


def post(delivery: Delivery) -> int:
    """The receiver's status, or 0 if it could not be reached."""
    config, body, media_type = delivery.hook.config, json.dumps(delivery.payload), "application/json"
    if config["content_type"] == "form":
        body, media_type = urlencode({"payload": body}), "application/x-www-form-urlencoded"
    headers = {
        "Content-Type": media_type,
        "User-Agent": "GitHub-Hookshot/stand-in",
        "X-GitHub-Event": delivery.event,
        "X-GitHub-Delivery": delivery.guid,
        "X-GitHub-Hook-ID": str(delivery.hook.id),
    }
    if secret := config.get("secret"):
        headers["X-Hub-Signature-256"] = "sha256=" + hmac.digest(str(secret).encode(), body.encode(), "sha256").hex()
    url = urlsplit(config["url"])
    try:
        with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=10)) as connection:
            connection.request("POST", url._replace(scheme="", netloc="").geturl() or "/", body, headers)
            return connection.getresponse().status
    except (OSError, ValueError, http.client.HTTPException):
        return 0
