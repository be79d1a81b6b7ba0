"""Which requests a fault strikes."""

import random
import re
from dataclasses import dataclass

KINDS = (
    "fail",
    "act_then_fail",
    "drop_request",
    "drop_reply",
    "hide",
    "delay",
    "hold",
    "hold_reply",
    "primary_limit",
    "secondary_limit",
    "reject_review",
)


@dataclass(eq=False)
class Fault:
    kind: str = ""
    method: str = ""
    path: str = ""
    body: str = ""
    user: str = ""
    git: bool = False
    times: int = 1
    """Negative for no end."""
    skip: int = 0
    rate: float = 1.0
    seed: int = 0
    status: int = 0
    message: str = ""
    seconds: float = 0.0
    lists: int = 1
    keep_body: bool = False

    def __post_init__(self) -> None:
        self.hits = 0
        self.released = False
        self._dice = random.Random(self.seed)

    def arm(self) -> None:
        """Raises `re.error` for a bad pattern."""
        self._method = re.compile(self.method or ".*", re.IGNORECASE)
        self._path, self._body = re.compile(self.path), re.compile(self.body.encode())
        self._dice.seed(self.seed)

    def strikes(self, method: str, path: str, body: bytes, user: str, git: bool) -> bool:
        if self.hits == self.times or git != self.git or self.user not in ("", user):
            return False
        if not (self._method.fullmatch(method) and self._path.search(path) and self._body.search(body)):
            return False
        if self.skip:
            self.skip -= 1
            return False
        struck = self._dice.random() < self.rate
        self.hits += struck
        return struck
