"""The secrets and remote repositories that a workspace may use."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from bot.git.remote import Remote


@dataclass(frozen=True)
class Access:
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Environment variables that only the set-up commands get."""
    remote: Callable[[str], Awaitable[Remote | None]] | None = field(default=None, repr=False)
    """A callback that returns the Remote for a URL, or None. The host fetches nowhere else."""
    origin: str = field(default="", repr=False)
    """The repository's own URL or local path."""
