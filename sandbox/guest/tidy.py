"""Before a whole machine is saved: end what earlier calls left running, and remove their files."""

import os
import shutil
import signal
import sys
from contextlib import suppress

from sandbox.guest import processes


def main() -> None:
    folder = os.path.dirname(sys.argv[0])
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if pid != os.getpid() and _is_worker(pid, folder):
                processes.kill_descendants(pid)
                os.kill(pid, signal.SIGKILL)
    shutil.rmtree(folder)


def _is_worker(pid: int, folder: str) -> bool:
    with open(f"/proc/{pid}/cmdline", "rb") as file:
        arguments = os.fsdecode(file.read()).split("\0")
    return arguments[1:3] == ["-I", "-S"] and os.path.dirname(arguments[3]) == folder
