"""Tracking and killing of every process that a command starts."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

_SET_DUMPABLE = 4
_SET_CHILD_SUBREAPER = 36
_KILL_SECONDS = 5


def adopt_orphans() -> None:
    """Become a subreaper, so a daemon that double-forks or calls setsid stays our descendant."""
    _prctl(_SET_CHILD_SUBREAPER, 1)


def forbid_tracing() -> None:
    """Block ptrace, or commands, which share our uid, could reach our memory and descriptors."""
    _prctl(_SET_DUMPABLE, 0)


def kill_descendants(ancestor: int) -> None:
    """Kill all descendants, repeating for up to five seconds, since they may be forking."""
    deadline = time.monotonic() + _KILL_SECONDS
    while (doomed := _descendants(ancestor)) and time.monotonic() < deadline:
        for pid in doomed:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)


def reap() -> dict[int, int]:
    """Reap the children that have exited, and return their shell-style exit codes by pid."""
    codes = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            codes[ended[0]] = code if code >= 0 else 128 - code
    return codes


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.pythonapi.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in _from_proc() if sys.platform == "linux" else _from_ps(ancestor):
        children.setdefault(parent, []).append(pid)
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def _from_proc() -> Iterator[tuple[int, int]]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            fields = stat.read().rpartition(b")")[2].split()
            state, parent, threads = fields[0], int(fields[1]), int(fields[17])
            # A process whose first thread has ended shows as a zombie while the others run on.
            if state != b"Z" or threads > 1:
                yield int(name), parent


def _from_ps(ancestor: int) -> Iterator[tuple[int, int]]:
    """Yield (pid, parent) pairs from `ps`, counting the ancestor's session as its children.

    Only Linux can adopt orphans; elsewhere the session is the closest substitute.
    """
    with os.popen("exec ps -A -o pid= -o ppid= -o state=") as listing:
        rows = [line.split() for line in listing]
    for pid, parent, state in rows:
        with suppress(OSError):  # ps itself has ended by now
            session = os.getsid(int(pid))
            if int(pid) != ancestor and not state.startswith("Z"):
                yield int(pid), ancestor if session == ancestor else int(parent)
