"""The user and the resource limits of a local or container sandbox."""

from dataclasses import dataclass

UID = 1000
GIB = 1 << 30
RESERVABLE = 4
"""How many times its memory limit a process may reserve. Bun 1.2 reserves 7 GiB as it starts."""


@dataclass(frozen=True)
class ResourceLimits:
    processes: int = 2048
    """The maximum number of processes, counting threads."""
    memory: int = 4 * GIB
    """Memory in use by a whole container, or by each process in bubblewrap."""
    file_size: int = 4 * GIB

    def rlimits(self) -> dict[str, int]:
        return {
            "RLIMIT_NPROC": self.processes,
            "RLIMIT_DATA": RESERVABLE * self.memory,
            "RLIMIT_FSIZE": self.file_size,
            "RLIMIT_CORE": 0,
        }
