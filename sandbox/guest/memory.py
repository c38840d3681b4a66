"""Enforcement of the memory rules that the kernel cannot enforce without a cgroup.

RLIMIT_DATA counts what is only reserved and leaves out shared mappings, and a process may lower its
own `oom_score_adj` again.
"""

import os
import re
import signal
from contextlib import suppress

_SECONDS = 0.5
_MAX_OOM_SCORE = "1000"
_RESIDENT_KB = re.compile(rb"(?m)^Rss(?:Anon|Shmem):\s*(\d+)")


def raise_oom_score(pid: int) -> None:
    """Make the process the kernel's first choice when the machine runs out of memory."""
    path = f"/proc/{pid}/oom_score_adj"
    with suppress(OSError):
        with open(path) as score:
            if score.read().strip() == _MAX_OOM_SCORE:
                return
        with open(path, "w") as score:
            score.write(_MAX_OOM_SCORE)


def watch(limit: int) -> None:
    """Kill any process over `limit` bytes, checking twice a second. Call only as PID 1."""

    def check(*_: object) -> None:
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            raise_oom_score(pid)
            with suppress(OSError), open(f"/proc/{pid}/status", "rb") as status:
                if 1024 * sum(map(int, _RESIDENT_KB.findall(status.read()))) > limit:
                    os.kill(pid, signal.SIGKILL)
        signal.setitimer(signal.ITIMER_REAL, _SECONDS)  # a child does not inherit it

    signal.signal(signal.SIGALRM, check)
    check()
