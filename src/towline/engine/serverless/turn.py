"""One run at a time: whoever's commit first names it in the state ref has the turn, for as long as it renews it."""

import asyncio
import json
import time
from collections.abc import Mapping
from uuid import uuid4

import structlog

from towline.engine.patience import explain
from towline.engine.serverless.ref import REF, StateRef
from towline.errors import Problem, Refusal

FILE = "turn.json"
TURN_SECONDS = 180.0
MARGIN_SECONDS = 30.0
"""A run that cannot renew its turn stops this long before the next may take it."""
RECHECK_SECONDS = 2.0
log = structlog.get_logger()


class Turn:
    def __init__(self, ref: StateRef) -> None:
        self._ref, self._id = ref, uuid4().hex
        self._until = 0.0

    @property
    def is_held(self) -> bool:
        return time.time() < self._until - MARGIN_SECONDS

    async def take(self) -> dict[str, bytes] | None:
        """The state's files. None if another run keeps renewing its turn, in which case it is polling too."""
        deadline, is_first = time.time() + TURN_SECONDS + MARGIN_SECONDS, True
        while time.time() < deadline:
            files = await self._ref.read()
            is_free = json.loads(files.pop(FILE, b"{}")).get("until", 0) < time.time()
            if is_free and await self._write(files, "Begin a run", hold=True):
                return files
            if is_first:
                log.info("waiting for another run to finish")
            is_first = False
            await asyncio.sleep(RECHECK_SECONDS)
        return None

    async def _write(self, files: Mapping[str, bytes], subject: str, *, hold: bool) -> bool:
        until = time.time() + TURN_SECONDS if hold else 0
        claim = json.dumps({"run": self._id, "until": until}).encode()
        is_saved = await self._ref.advance({**files, FILE: claim}, subject)
        self._until = until if is_saved else 0
        return is_saved

    async def save(self, files: Mapping[str, bytes], *, hold: bool) -> None:
        """Tries for as long as the turn lasts. If it raises, the run must stop at once."""
        cause = "the forge did not answer"
        try:
            async with asyncio.timeout(self._until - MARGIN_SECONDS - time.time()):
                while True:
                    try:
                        is_saved = await self._write(files, "Save progress" if hold else "End a run", hold=hold)
                        break
                    except Refusal:
                        raise
                    except Problem as problem:
                        log.warning("waiting to save the state", cause=(cause := explain(problem)))
                        await asyncio.sleep(RECHECK_SECONDS)
        except TimeoutError:
            raise Problem(f"The state could not be saved ({cause}). The next run goes on from the last save.") from None
        if not is_saved:
            raise Refusal(f"Somebody else moved {REF}, so this run has stopped. The next run goes on from there.")
