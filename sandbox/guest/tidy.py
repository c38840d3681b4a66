"""Clean-up before a whole-machine snapshot: kills earlier calls' processes and removes their files.

It may be started twice, even concurrently, so it keeps its own archive and spares other copies of
itself.
"""

import os
import signal
import sys
from contextlib import suppress

from sandbox.guest import processes


def main() -> None:
    archive = sys.argv[0]
    folder = os.path.dirname(archive)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if _is_worker(pid, folder):
                processes.kill_descendants(pid)
                os.kill(pid, signal.SIGKILL)
    paths = {os.path.join(folder, name) for name in os.listdir(folder)}
    os.execvp("rm", ["rm", "-rf", "--", *paths - {archive}])


def _is_worker(pid: int, folder: str) -> bool:
    with open(f"/proc/{pid}/cmdline", "rb") as file:
        arguments = os.fsdecode(file.read()).split("\0")
    if arguments[1:3] != ["-I", "-S"]:
        return False
    return os.path.dirname(arguments[3]) == folder and arguments[3].endswith(".run")
