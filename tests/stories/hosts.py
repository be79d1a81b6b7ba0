"""Several daemons, each with a home of its own, on one world and one PostgreSQL."""

import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import select

from tests.stories.world import free_port
from towline.store import tables


def processes():
    """The id, the name and the parent of each."""
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = file.read_text().partition("(")[2].rpartition(")")
            yield int(file.parent.name), name, int(rest.split()[1])


class Host:
    def __init__(self, world, name, slots, poll=0.5, port=None):
        self.world, self.home, self.port = world, world.dir / name, port
        self._slots, self._poll = slots, poll
        self.start()
        self.id = (self.home / "host").read_text().strip()

    def start(self):
        self.world.port = self.port = self.port or free_port()
        self.world.start("--slots", str(self._slots), poll=self._poll, TOWLINE_HOME=str(self.home))
        self.daemon = self.world.daemon

    def kill(self):
        self.daemon.kill()
        self.daemon.wait()

    @contextmanager
    def frozen(self):
        self.daemon.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.daemon.send_signal(signal.SIGCONT)

    @property
    def term(self):
        return self.world.rows(select(tables.host.c.term).where(tables.host.c.id == self.id))[0]["term"]

    def has_agents(self):
        found, family = list(processes()), {self.daemon.pid}
        while children := {pid for pid, _, parent in found if parent in family} - family:
            family |= children
        return any(name == "bwrap" for pid, name, _ in found if pid in family)

    def log(self, number):
        return self.home / f"repos/acme/widgets/tickets/{number}/activity.log"
