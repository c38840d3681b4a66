"""Places to run a stranger's code. The providers load on demand, since their SDKs are heavy."""

from sandbox.protocol import (
    CLOSED,
    OPEN,
    Network,
    Provider,
    ProviderDown,
    Result,
    Sandbox,
    SandboxError,
    SandboxLost,
    SandboxUnavailable,
)

__all__ = [
    "CLOSED",
    "OPEN",
    "Network",
    "Provider",
    "ProviderDown",
    "Result",
    "Sandbox",
    "SandboxError",
    "SandboxLost",
    "SandboxUnavailable",
]
