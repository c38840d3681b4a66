"""Pure translation of a Network into E2B's firewall rules and DNS files."""

import re

from e2b import SandboxNetworkOpts

from sandbox.protocol import Network, SandboxUnavailable

_EVERYWHERE = "0.0.0.0/0"
_ANY_PUBLIC_ADDRESS = "8.8.8.8"
NO_DNS = "nameserver 127.0.0.1\n"
"""/etc/resolv.conf for a closed sandbox, in which a look-up then fails at once.

E2B's firewall drops a query without an answer, which would cost each look-up 20 seconds.
"""


def firewall(network: Network) -> SandboxNetworkOpts:
    if network.open:
        return {"allow_public_traffic": False}
    if wildcard := next((host for host in network.allow if "*" in host), None):
        raise SandboxUnavailable(
            f"On E2B, network.allow cannot hold a wildcard such as {wildcard}: its names could be "
            "found only by opening DNS, which would let data out. List each host by name."
        )
    return {
        "allow_public_traffic": False,
        "deny_out": [_EVERYWHERE],
        "allow_out": [host.lower() for host in network.allow],
        "dns_servers": [],
    }


def hosts_entries(network: Network) -> str:
    """Return the /etc/hosts lines that replace DNS for a closed sandbox's allowed hosts.

    E2B's firewall reads the name from the request and resolves it itself, so the address that the
    sandbox connects to only has to lead out of the machine.
    """
    names = () if network.open else network.allow
    return "".join(
        f"{_ANY_PUBLIC_ADDRESS} {name.lower()}\n"
        for name in names
        if not re.fullmatch(r"[\d.]+", name)
    )
