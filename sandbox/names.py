"""The names of snapshots."""

import re

from sandbox.protocol import SandboxError


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,63}", name):
        raise SandboxError(f"{name!r} cannot name a snapshot: use 1 to 63 of a-z, 0-9 and '-'.")
    return name


def missing_snapshot(name: str) -> SandboxError:
    return SandboxError(f"There is no snapshot named {name!r}. Run set-up again to make it.")
