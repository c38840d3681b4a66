"""The list of sandbox providers. Each is imported only when it is used, as SDKs load slowly."""

from enum import StrEnum, auto
from importlib import import_module

from sandbox.protocol import Provider, SandboxUnavailable


class ProviderName(StrEnum):
    """The providers' names. Each is a module here that exports its class as `PROVIDER`."""

    e2b = auto()
    local = auto()
    container = auto()
    unconfined = auto()


def provider_class(name: str) -> type[Provider]:
    """Return the provider of that name. Raises SandboxUnavailable if there is none."""
    if name not in ProviderName.__members__:
        known = ", ".join(ProviderName)
        raise SandboxUnavailable(f"There is no sandbox named {name!r}. Choose one of: {known}.")
    found: type[Provider] = import_module(f"sandbox.{name}").PROVIDER
    return found
