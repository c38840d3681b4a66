"""The first process of a sandbox on this machine. It lives as long as the host's socket does.

For each call the host sends a new socket over that one, so calls need no ids and no locks.
"""

import json
import os
import signal
import socket
import sys
from contextlib import suppress

from sandbox.guest import memory, processes, worker


def main() -> None:
    settings = json.loads(sys.argv[1])
    control = socket.socket(fileno=os.dup(0))
    become_first_process()
    if os.getpid() == 1 and settings["memory"]:
        memory.watch(settings["memory"])
    try:
        _signal_ready(control, settings["proxy_port"])
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            os.set_inheritable(descriptors[0], False)
            with suppress(BlockingIOError):  # out of processes: that call fails, the next may not
                worker.fork(
                    socket.socket(fileno=descriptors[0]), settings["limits"], without=[control]
                )
    finally:
        if os.getpid() != 1:  # else the kernel does it
            processes.kill_descendants(os.getpid())


def become_first_process() -> None:
    """Set what workers inherit, reap orphans, and keep commands out of this process."""
    os.umask(0o022)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    memory.raise_oom_score(os.getpid())
    processes.forbid_tracing()
    processes.adopt_orphans()


def _signal_ready(control: socket.socket, proxy_port: int) -> None:
    """Signal readiness, and send the host any proxy socket, bound in our network namespace."""
    if not proxy_port:
        control.sendall(b".")
        return
    with socket.create_server(("127.0.0.1", proxy_port), backlog=1024) as listener:
        socket.send_fds(control, [b"."], [listener.fileno()])
