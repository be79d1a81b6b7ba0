"""JSON messages, one to a line. The protocol's own reader would keep a line of any length in the daemon's memory."""

import json
from contextlib import suppress
from typing import Any

from towline.agents.watch import Watch
from towline.errors import Problem
from towline.sandbox import Process
from towline.sandbox.runner import LINE_LIMIT


class Wire:
    def __init__(self, process: Process, watch: Watch) -> None:
        self._process = process
        self._watch = watch

    async def send(self, message: dict[str, Any]) -> None:
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        await self._process.stdin.drain()

    async def receive(self) -> dict[str, Any] | None:
        """None at the end. Lines that are no message, such as a banner, are passed over."""
        try:
            while line := await self._process.stdout.readline():
                with suppress(ValueError, RecursionError):
                    if isinstance(message := json.loads(line), dict):
                        return message
        except ValueError:
            self._watch.end(Problem(f"The agent sent a message of over {LINE_LIMIT >> 20} MB"))
        return None

    async def close(self) -> None:
        self._process.stdin.close()
