"""Which names and addresses a sandbox may reach. Pure: nothing here touches the network."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from sandbox.protocol import Network

Address = IPv4Address | IPv6Address

# Clouds' metadata services that lie outside the link-local ranges.
_METADATA = ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::/32", "fd20:ce::254")
_FORBIDDEN_NETWORKS = tuple(map(ip_network, ("0.0.0.0/8", *_METADATA)))
_NAT64 = ip_network("64:ff9b::/96")
_INTERNAL = re.compile("arpa|corp|home|internal|intranet|lan|local(domain|host)?|private|svc")


class AddressVerdict(Enum):
    ALLOW = auto()
    IF_CERTIFIED = auto()
    """Allowed only if the address presents a certificate for the name that this machine trusts."""
    PRIVATE = auto()
    NEVER = auto()


@dataclass(frozen=True)
class AddressRules:
    network: Network
    private_hosts: tuple[str, ...] = ()
    mirror_hosts: frozenset[str] = frozenset()

    def permits(self, host: str) -> bool:
        """Check whether a host name is allowed. Call before resolving: a look-up can leak data."""
        return self.network.open or any(matches(each, host) for each in self.network.allow)

    def judge(self, host: str, port: int, address: Address, *, own: bool) -> AddressVerdict:
        address = unwrapped(address)
        if own or _is_forbidden(address):
            return AddressVerdict.NEVER
        if _is_public(address) or self._trusts(host):
            return AddressVerdict.ALLOW
        # Some networks answer for the public registries from a private cache. Anyone can point a
        # name of their own at a private address too, but cannot put a certificate there.
        guess = self.network.open and not self.private_hosts and port in (80, 443)
        return (
            AddressVerdict.IF_CERTIFIED if guess and looks_public(host) else AddressVerdict.PRIVATE
        )

    def delegates(self, host: str) -> bool:
        """Check whether a name that does not resolve here may be passed to the operator's proxy."""
        return looks_public(host) or self._trusts(host)

    def _trusts(self, host: str) -> bool:
        return host in self.mirror_hosts or any(matches(each, host) for each in self.private_hosts)


def matches(pattern: str, host: str) -> bool:
    pattern = pattern.lower().rstrip(".")
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern


def canonical(host: str) -> str:
    """Return a host's normalised spelling. Raises ValueError unless it is a name or an address."""
    host = host.lower().removesuffix(".")
    if ":" in host and "%" not in host:
        return str(ip_address(host))
    if not re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", host):
        raise ValueError(f"{host!r} is not a host name")
    return host


def looks_public(host: str) -> bool:
    """Check whether a host is a dotted name outside the internal domains, and not an IP address."""
    below, _, top = host.rpartition(".")
    named = re.fullmatch(r"[a-z]{2,}|xn--[a-z0-9-]+", top)
    return bool(below and named) and not _INTERNAL.fullmatch(top)


def unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 one embeds, or else the address unchanged."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


def _is_forbidden(address: Address) -> bool:
    special = address.is_loopback or address.is_link_local or address.is_unspecified
    unusable = address.is_multicast or address.is_reserved
    return special or unusable or any(address in network for network in _FORBIDDEN_NETWORKS)


def _is_public(address: Address) -> bool:
    return address.is_global and not (isinstance(address, IPv6Address) and address.is_site_local)
