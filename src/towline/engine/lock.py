"""One daemon per home, and the name under which it is known in the store."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from towline.errors import Refusal
from towline.home import Home


@contextmanager
def own(home: Home) -> Iterator[str]:
    """Yields the host's id, which lasts as long as the home. The kernel frees the lock however the process ends."""
    home.create()
    with (home.path / "host").open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(f"Another Towline is running on {home.path}. Stop it, or set TOWLINE_HOME.") from None
        file.seek(0)
        if not (host := file.read().strip()):
            print(host := uuid4().hex[:12], file=file, flush=True)
        yield host
