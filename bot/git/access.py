"""What a workspace may use that is not in the repository."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from bot.git.remote import Remote


@dataclass(frozen=True)
class Access:
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Environment variables for set-up alone."""
    remote: Callable[[str], Awaitable[Remote | None]] | None = field(default=None, repr=False)
    """How to read the repository at a URL, or None. The host fetches from nowhere else."""
    origin: str = field(default="", repr=False)
    """The repository's own URL or local path."""
