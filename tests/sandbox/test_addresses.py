from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.sandbox.addresses import Endpoint, objection

SITE = Endpoint("site.example", 443)
PUBLIC = ip_address("93.184.216.34")


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("this machine", "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1"),
        ("a link-local address", "169.254.169.254 fe80::1 ::ffff:169.254.169.254"),
        ("a private address", "10.0.0.1 172.16.0.1 192.168.1.1 100.100.100.200 198.18.0.1 0.1.2.3 168.63.129.16"),
        ("a private address", "224.0.0.1 255.255.255.255 192.0.0.192 fd00:ec2::254 fec0::1 ff0e::1"),
        ("a private address", "::10.0.0.1 ::ffff:0:10.0.0.1 2002:a00:1:: 2001::1 64:ff9b:1::1"),
    ],
)
def test_local_addresses_are_refused_with_the_remedy(kind, addresses):
    for address in addresses.split():
        expected = f'site.example is {kind}. To allow it, add "site.example:443" to sandbox.hosts'
        assert objection(SITE, [PUBLIC, ip_address(address)], []) == expected, address


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_public_addresses_pass(address):
    assert objection(SITE, [ip_address(address)], []) is None


def test_the_hosts_own_public_address_is_refused():
    assert "this machine" in objection(SITE, [PUBLIC], [], own=[PUBLIC])


def test_listing_allows_one_port_of_a_name_or_an_address():
    private = [ip_address("10.0.0.5")]
    assert objection(SITE, private, [SITE]) is None
    assert objection(SITE, private, [Endpoint("10.0.0.5", 443)]) is None
    assert objection(SITE, private, [Endpoint("site.example", 80), Endpoint("other.example", 443)])


def test_an_unresolved_name_is_left_to_the_outer_proxy_unless_it_looks_local():
    assert objection(SITE, [], []) is None
    assert all(objection(Endpoint(name, 80), [], []) for name in ("wiki", "db.internal", "printer.local"))


@given(st.ip_addresses(v=4))
def test_writing_an_address_as_ipv6_changes_nothing(address):
    for prefix in ("::ffff:", "64:ff9b::"):
        assert objection(SITE, [IPv6Address(f"{prefix}{address}")], []) == objection(SITE, [address], [])


@given(st.ip_addresses(), st.integers(1, 65535))
def test_an_endpoint_reads_back_as_written(address, port):
    endpoint = Endpoint(str(address), port)
    assert Endpoint.parse(str(endpoint).upper()) == endpoint
