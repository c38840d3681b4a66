from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandbox import CLOSED, OPEN, Network
from sandbox.network.addresses import AddressRules, AddressVerdict, canonical
from sandbox.network.egress import upstream_for
from tests.sandbox.support import PRIVATE, PUBLIC

NAME = "packages.example.org"
TRUSTING = AddressRules(OPEN, private_hosts=(NAME,), mirror_hosts=frozenset({NAME}))


def judge(rules, address, host=NAME, port=443, own=False):
    return rules.judge(host, port, ip_address(address), own=own)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "0.1.2.3", "::1", "::", "::127.0.0.1"),
        *("169.254.169.254", "fe80::1", "100.100.100.200", "168.63.129.16", "fd00:ec2::254"),
        *("224.0.0.1", "255.255.255.255", "ff02::1", "64:ff9b:1::a00:1"),
    ],
)
def test_the_host_and_metadata_services_are_out_of_reach_even_for_a_trusted_name(address):
    assert judge(TRUSTING, address) is AddressVerdict.NEVER


def test_the_hosts_own_address_is_out_of_reach_even_if_it_is_public():
    assert judge(TRUSTING, PUBLIC) is AddressVerdict.ALLOW
    assert judge(TRUSTING, PUBLIC, own=True) is AddressVerdict.NEVER


@given(st.ip_addresses(v=4) | st.ip_addresses(network="127.0.0.0/8"))
def test_an_ipv4_address_is_judged_alike_in_every_ipv6_disguise(address):
    number = int(address)
    for disguise in (0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80):
        assert judge(AddressRules(OPEN), IPv6Address(disguise)) is judge(
            AddressRules(OPEN), address
        )


@pytest.mark.parametrize("address", [PRIVATE, "192.168.0.9", "100.64.0.1", "fd12::1", "fec0::1"])
def test_a_private_address_needs_the_operators_word_or_a_certificate(address):
    assert (
        judge(AddressRules(OPEN, private_hosts=("*.example.org",)), address) is AddressVerdict.ALLOW
    )
    assert (
        judge(AddressRules(OPEN, mirror_hosts=frozenset({NAME})), address, port=81)
        is AddressVerdict.ALLOW
    )
    assert judge(AddressRules(OPEN), address) is AddressVerdict.IF_CERTIFIED


@pytest.mark.parametrize(
    ("rules", "host", "port"),
    [
        (AddressRules(Network(allow=(NAME,))), NAME, 443),
        (AddressRules(OPEN, private_hosts=("another.example.org",)), NAME, 443),
        (AddressRules(OPEN), NAME, 5432),
        *(
            (AddressRules(OPEN), host, 443)
            for host in (PRIVATE, "167838211", "10.0x10203", "012.1.2.3")
        ),
        *(
            (AddressRules(OPEN), host, 443)
            for host in ("wiki", "db.internal", "nas.local", "api.ns.svc")
        ),
    ],
)
def test_a_certificate_is_enough_only_in_set_up_for_a_public_name_on_a_web_port(rules, host, port):
    assert judge(rules, PRIVATE, host, port) is AddressVerdict.PRIVATE


def test_a_wildcard_covers_what_is_below_it_and_nothing_that_merely_ends_like_it():
    rules = AddressRules(Network(allow=("*.Example.org", "one.net")))
    hosts = ["a.example.org", "a.b.example.org", "one.net", "example.org", "xexample.org"]
    assert list(filter(rules.permits, [*hosts, "a.one.net"])) == hosts[:3]


def test_trust_in_a_host_does_not_open_a_closed_sandbox_to_it():
    assert not AddressRules(CLOSED, (NAME,), frozenset({NAME})).permits(NAME)


@pytest.mark.parametrize("host", ["", "a..b", "evil.net\0.example.org", "a b", "fe80::1%eth0"])
def test_what_is_not_a_host_is_refused(host):
    with pytest.raises(ValueError, match="host name"):
        canonical(host)


def test_the_upstream_proxy_is_chosen_by_scheme_and_no_proxy():
    environ = {"HTTPS_PROXY": "me:p%40ss@gate:3128", "no_proxy": "localhost, .inside.net"}
    upstream = upstream_for(environ, "https", NAME)
    assert (upstream.host, upstream.port) == ("gate", 3128)
    assert upstream.authorization == b"Proxy-Authorization: Basic bWU6cEBzcw==\r\n"
    assert upstream_for(environ, "https", "notinside.net") == upstream
    assert upstream_for(environ, "https", "a.inside.net") is None
    assert upstream_for(environ, "http", NAME) is None
    assert upstream_for(environ | {"no_proxy": "*"}, "https", NAME) is None
