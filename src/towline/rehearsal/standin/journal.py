"""The request log, and what each user has spent."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass

from towline.rehearsal.standin.records import Json

KEPT_BYTES = 64 << 20
COUNTS = ("requests", "quota", "not_modified", "writes", "git", "bytes")


@dataclass(slots=True)
class Exchange:
    at: float
    user: str
    kind: str
    """`read`, `write`, `git` or `download`."""
    method: str
    path: str
    query: str
    status: int
    fault: str | None
    body: bytes | None
    reply: bytes | None

    @property
    def size(self) -> int:
        return len(self.body or b"") + len(self.reply or b"")

    def shape(self, bodies: bool) -> Json:
        plain = {name: getattr(self, name) for name in self.__slots__ if name not in ("body", "reply")}
        texts = {"body": self.body, "reply": self.reply} if bodies else {}
        return plain | {name: None if text is None else text.decode(errors="replace") for name, text in texts.items()}


class Journal:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.exchanges: list[Exchange] = []
        self.counts: defaultdict[str, Counter[str]] = defaultdict(lambda: Counter(dict.fromkeys(COUNTS, 0)))
        self._whole: deque[Exchange] = deque()
        self._size = 0

    def record(self, exchange: Exchange, *, charged: bool) -> None:
        self.exchanges.append(exchange)
        counts = self.counts[exchange.user]
        counts["git" if exchange.kind == "git" else "requests"] += 1
        counts["quota"] += charged
        counts["not_modified"] += exchange.status == 304
        counts["writes"] += exchange.kind == "write"
        counts["bytes"] += len(exchange.reply or b"")
        self._whole.append(exchange)
        self._size += exchange.size
        while self._size > KEPT_BYTES:
            oldest = self._whole.popleft()
            self._size -= oldest.size
            oldest.body = oldest.reply = None
