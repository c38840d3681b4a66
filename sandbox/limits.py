"""The user and the resource limits of a local or container sandbox."""

from dataclasses import dataclass

UID = 1000
GIB = 1 << 30


@dataclass(frozen=True)
class ResourceLimits:
    processes: int = 2048
    """The maximum number of processes, counting threads."""
    memory: int = 4 * GIB
    """Memory for a whole container, or writable memory for each process in bubblewrap.

    Node, Go and Java reserve far more than they use.
    """
    file_size: int = 4 * GIB

    def rlimits(self) -> dict[str, int]:
        return {
            "RLIMIT_NPROC": self.processes,
            "RLIMIT_DATA": self.memory,
            "RLIMIT_FSIZE": self.file_size,
            "RLIMIT_CORE": 0,
        }
