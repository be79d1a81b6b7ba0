"""What `doctor` reports."""

import re
from dataclasses import dataclass
from typing import Literal

from towline.errors import Problem
from towline.text.secrets import scrub
from towline.text.visible import printable

Status = Literal["ok", "warning", "failed"]
# Towline's errors give the cause and then the remedy.
_CAUSE_THEN_REMEDY = re.compile(r"((?:\([^()]*\)|[^(])+?)(?:\.\s+(?=[A-Z])|; )(.+)", re.DOTALL)


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    detail: str
    remedy: str | None = None

    def cleaned(self) -> "Finding":
        detail, remedy = (scrub(printable(text)) for text in (self.detail, self.remedy or ""))
        return Finding(self.check, self.status, detail, remedy or None)


def from_problem(check: str, problem: Problem | str, otherwise: str, status: Status = "failed") -> Finding:
    """`otherwise` is the remedy for an error that names none."""
    parts = _CAUSE_THEN_REMEDY.fullmatch(str(problem))
    return Finding(check, status, *(parts.groups() if parts else (str(problem), otherwise)))
