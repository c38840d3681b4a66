"""The names of snapshots."""

import re

from sandbox.protocol import SandboxError, SandboxLost


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,63}", name):
        raise SandboxError(f"{name!r} cannot name a snapshot: use 1 to 63 of a-z, 0-9 and '-'.")
    return name


def missing_snapshot(name: str) -> SandboxLost:
    """Return the error for a deleted snapshot. It makes a run restart, and so rebuild it."""
    return SandboxLost(f"There is no snapshot named {name!r}. Try again, which rebuilds it.")
