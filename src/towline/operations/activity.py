"""What a ticket's agents and checks printed. The log is a file on the host that did the work."""

from towline.home import Home
from towline.operations.shapes import Activity
from towline.text.visible import printable

CHUNK_BYTES = 256 * 1024


def size(home: Home, key: str) -> int:
    try:
        return home.log(key).stat().st_size
    except FileNotFoundError:
        return 0


def read(home: Home, key: str, start: int | None = None, limit: int = CHUNK_BYTES) -> Activity:
    """From byte `start`, or else the end of the log. The next call goes on from the result's `end`."""
    length = size(home, key)
    # A log that is shorter than before was full, and has begun again.
    at = max(0, length - limit) if start is None else start if start <= length else 0
    if at == length:
        return {"key": key, "lines": [], "start": at, "end": at}
    with home.log(key).open("rb") as file:
        if start is None and at:
            file.seek(at - 1)
            at += len(file.readline(limit)) - 1
        file.seek(at)
        data = file.read(limit)
    # A line that is still being written is left for the next call, unless it fills the whole chunk.
    whole = data[: data.rfind(b"\n") + 1] or (data if len(data) == limit else b"")
    lines = printable(whole.decode(errors="replace")).splitlines()
    return {"key": key, "lines": lines, "start": at, "end": at + len(whole)}
