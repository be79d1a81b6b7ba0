"""Keeps the two ends of output of any length."""

OUTPUT_LIMIT = 4 * 1024 * 1024


class Ends:
    """The first quarter of the limit shows how a job began; the rest shows how it ended."""

    def __init__(self, limit: int = OUTPUT_LIMIT) -> None:
        self._head_size = limit // 4
        self._tail_size = limit - self._head_size
        self._head = bytearray()
        self._tail = bytearray()
        self._left_out = 0

    def add(self, data: bytes) -> None:
        room = self._head_size - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - self._tail_size) > 0:
            del self._tail[:excess]
            self._left_out += excess

    def text(self) -> str:
        gap = f"\n[... {self._left_out} bytes left out ...]\n".encode() if self._left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace")
