"""Which addresses a job may reach. No I/O."""

from collections.abc import Collection, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple, Self

Address = IPv4Address | IPv6Address

NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, although some Python versions say so. The last is Azure's host agent.
SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "168.63.129.16/32")))
LOCAL_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home", ".corp", ".arpa")


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `host:port`, with one spelling for each host. Raises ValueError."""
        host, _, port = text.rpartition(":")
        host = host.strip("[]").rstrip(".").lower()
        if not host or not host.isascii() or not 0 < int(port) < 65536:
            raise ValueError(text)
        return cls(str(literal(host) or host), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def literal(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := literal(host)) else host == "localhost"


def plain(address: Address) -> Address:
    """The IPv4 address that an IPv6 one merely stands for."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in NAT64):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address


def _kind(address: Address, own: Collection[Address]) -> str | None:
    if address.is_loopback or address.is_unspecified or address in own:
        return "this machine"
    if address.is_link_local:
        return "a link-local address"
    routed = address.is_global and not address.is_multicast and (address.version == 4 or address in GLOBAL_UNICAST)
    return None if routed and not any(address in network for network in SPECIAL) else "a private address"


def objection(
    wanted: Endpoint, resolved: Sequence[Address], listed: Collection[Endpoint], own: Collection[Address] = ()
) -> str | None:
    """Why a job may not connect to `wanted`, whose name gave the addresses `resolved`. One bad address spoils all."""
    if wanted in listed:
        return None
    kinds = [_kind(address, own) for address in map(plain, resolved) if (str(address), wanted.port) not in listed]
    # A name that we cannot resolve may still mean something to the operator's proxy.
    if not resolved and ("." not in wanted.host or wanted.host.endswith(LOCAL_SUFFIXES)):
        kinds.append("a local name")
    if kind := next(filter(None, kinds), None):
        return f'{wanted.host} is {kind}. To allow it, add "{wanted}" to sandbox.hosts'
    return None
