"""Places to run a stranger's code. The providers load on demand, since their SDKs are heavy."""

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
