"""What listens on a job's private loopback, and where each port leads."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from ipaddress import IPv4Address
from itertools import count

from towline.errors import BadSetup
from towline.sandbox.addresses import Endpoint, is_loopback, literal
from towline.sandbox.proxy import Proxy, forward
from towline.sandbox.wire import Handler

LOOPBACK = "127.0.0.1"
HOSTNAME = "towline"
FIRST_ALIAS = IPv4Address("127.0.1.1")
FIRST_UNPRIVILEGED_PORT = 1024


class Network:
    def __init__(self, hosts: Sequence[str], environ: Mapping[str, str]) -> None:
        listed = [_endpoint(host) for host in hosts]
        names = dict.fromkeys(host for host, _ in listed if not literal(host) and not is_loopback(host))
        # Each listed name gets an address of its own, so two databases can both use their usual port.
        self._aliases = {name: str(FIRST_ALIAS + index) for index, name in enumerate(names)}
        taken = {port for _, port in listed}
        self.proxy = Endpoint(LOOPBACK, next(port for port in count(13128) if port not in taken))
        self._doors: dict[Endpoint, Handler] = {self.proxy: Proxy(listed, environ).serve}
        for far in sorted(listed, key=lambda far: not is_loopback(far.host)):
            if far.port >= FIRST_UNPRIVILEGED_PORT:
                near = far.host if far.host.startswith("127.") and literal(far.host) else LOOPBACK
                self._doors.setdefault(Endpoint(self._aliases.get(far.host, near), far.port), partial(forward, far))

    def doors(self, host_ports: Iterable[int]) -> dict[Endpoint, Handler]:
        ours = [Endpoint(LOOPBACK, port) for port in host_ports]
        return self._doors | {door: partial(forward, door) for door in ours}

    def hosts_file(self) -> str:
        aliases = "".join(f"{address} {name}\n" for name, address in self._aliases.items())
        return f"{LOOPBACK} localhost {HOSTNAME}\n::1 ip6-localhost\n{aliases}"


def _endpoint(text: str) -> Endpoint:
    try:
        if "/" not in text:
            return Endpoint.parse(text)
    except ValueError:
        pass
    raise BadSetup(f'sandbox.hosts: "{text}" should look like "localhost:5432", with a port from 1 to 65535.')
