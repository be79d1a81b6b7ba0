"""The report reads every ticket of its period, so a large one is used again for a while."""

import time

from towline.operations.report import report
from towline.operations.shapes import Report
from towline.store.database import Database

LARGE = 2000
KEPT_SECONDS = 60.0


class Reports:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[tuple[int, str | None], tuple[Report, float]] = {}

    async def get(self, days: int, repo: str | None) -> tuple[Report, float | None]:
        """With the time when it was made, unless that is now."""
        now = time.time()
        self._kept = {asked: kept for asked, kept in self._kept.items() if now - kept[1] < KEPT_SECONDS}
        if kept := self._kept.get((days, repo)):
            return kept
        made = await self._database.read(report, days, repo)
        if made["total"]["tickets"] >= LARGE:
            self._kept[days, repo] = made, now
        return made, None
