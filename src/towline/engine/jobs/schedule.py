"""When a job runs."""

from dataclasses import dataclass
from datetime import UTC, datetime

from towline.core.backoff import doubling
from towline.errors import Outage
from towline.settings.model import Settings, TaskSettings
from towline.store.jobs import BUILT_IN, CLEAN_UP, SCAN

SUNDAY_MORNING = "0 6 * * 0"
FIRST_RETRY, LONGEST_RETRY = 5.0, 3600.0


@dataclass(frozen=True)
class Schedule:
    """With neither `seconds` nor `cron`, the job runs only when triggered."""

    text: str
    seconds: float | None = None
    cron: str | None = None

    def after(self, now: float) -> float | None:
        """Counted from now, so that any number of missed runs make one."""
        if self.cron:
            from croniter import croniter  # Slow to import, and most repositories have no task.

            return float(croniter(self.cron, datetime.fromtimestamp(now, UTC)).get_next(float))
        return now + self.seconds if self.seconds else None


def of_task(task: TaskSettings) -> Schedule:
    if seconds := task.interval:
        size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "m")) if not seconds % pair[0]), (1, "s"))
        return Schedule(f"every {seconds / size:.15g}{unit}", seconds)
    cron = task.cron or SUNDAY_MORNING
    return Schedule(f"{cron} UTC", cron=cron)


def schedules(settings: Settings) -> dict[str, Schedule]:
    built_in = {SCAN: Schedule(BUILT_IN[SCAN]), CLEAN_UP: Schedule(BUILT_IN[CLEAN_UP], 3600)}
    return {task.name: of_task(task) for task in settings.task} | built_in


def retry_wait(earlier_failures: int, error: BaseException) -> float:
    told = error.retry_after if isinstance(error, Outage) else None
    return max(doubling(earlier_failures, LONGEST_RETRY, FIRST_RETRY), told or 0)
