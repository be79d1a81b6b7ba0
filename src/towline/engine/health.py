"""What is wrong with each repository, for the log and for the views."""

import time
from collections import defaultdict

import structlog

log = structlog.get_logger()


class Health:
    def __init__(self) -> None:
        self._errors: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self.scanned_at: dict[str, float] = {}

    def failed(self, repo: str, part: str, error: str) -> None:
        if self._errors[repo].get(part) != error:
            log.warning(f"{part} failed", repo=repo, cause=error)
        self._errors[repo][part] = error

    def mended(self, repo: str, part: str) -> None:
        if self._errors[repo].pop(part, None):
            log.info(f"{part} works again", repo=repo)

    def scanned(self, repo: str) -> None:
        self.scanned_at[repo] = time.time()
        self.mended(repo, "scan")

    def error(self, repo: str) -> str | None:
        return "; ".join(self._errors[repo].values()) or None

    def errors_of(self, part: str) -> dict[str, str]:
        return {repo: errors[part] for repo, errors in self._errors.items() if part in errors}

    def error_of(self, repo: str, part: str) -> str | None:
        return self._errors[repo].get(part)
