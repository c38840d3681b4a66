"""Sandboxes for untrusted code. The providers load on demand, since their SDKs are slow to load."""

from sandbox.protocol import (
    CLOSED,
    OPEN,
    CommandResult,
    Network,
    Provider,
    ProviderDown,
    Sandbox,
    SandboxError,
    SandboxLost,
    SandboxUnavailable,
)

__all__ = [
    "CLOSED",
    "OPEN",
    "CommandResult",
    "Network",
    "Provider",
    "ProviderDown",
    "Sandbox",
    "SandboxError",
    "SandboxLost",
    "SandboxUnavailable",
]
