"""Execution of one bash script. The calling process runs only this one, and adopts its orphans."""

import fcntl
import os
import select
import shlex
import signal
import sys
import termios
import time
from collections.abc import Mapping
from contextlib import suppress

from sandbox.guest import processes
from sandbox.guest.output import Output

TIMED_OUT = 124
_CHUNK = 1 << 16


class GuestCommand:
    def __init__(self, script: bytes, cwd: str, env: Mapping[str, str], output: Output) -> None:
        processes.adopt_orphans()
        self._output = output
        self._child_ended = _watch_children()
        self._pipe, writer = os.pipe()
        try:
            self._pid = _spawn(script, cwd, env, writer)
        finally:
            os.close(writer)

    def wait(self, timeout: float, caller: int) -> tuple[int, bool]:
        """Wait, and return the exit code and whether a timeout or `caller` closing killed it."""
        deadline = time.monotonic() + timeout
        watched = [self._pipe, self._child_ended, caller]
        while (left := deadline - time.monotonic()) > 0:
            ready = select.select(watched, [], [], min(left, 60))[0]
            if self._pipe in ready and not self._pump():
                watched.remove(self._pipe)
            if self._child_ended in ready:
                os.read(self._child_ended, _CHUNK)
                if (code := processes.reap().get(self._pid)) is not None:
                    self._drain()
                    return code, False
            if caller in ready:
                break
        self._kill()
        self._drain()
        return TIMED_OUT, True

    def linger(self) -> None:
        """Keep logging the output of background processes, which a closed pipe would kill."""
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        processes.reap()
        while self._pump():
            pass
        with suppress(ChildProcessError):
            os.wait()  # with SIGCHLD ignored, this returns when the last child has gone

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        processes.kill_descendants(os.getpid())
        processes.reap()

    def _pump(self) -> bool:
        chunk = os.read(self._pipe, _CHUNK)
        self._output.add(chunk)
        return bool(chunk)

    def _drain(self) -> None:
        """Read only what is in the pipe now, since a background writer may never stop."""
        count = fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4))
        if waiting := int.from_bytes(count, sys.byteorder):
            self._output.add(os.read(self._pipe, waiting))


def _watch_children() -> int:
    """Return a descriptor that becomes readable when a child exits."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return reader


def _spawn(script: bytes, cwd: str, env: Mapping[str, str], writer: int) -> int:
    # With eval, bash's messages read as they do for `bash -c`, and name no file of ours.
    launcher = f'cd -- {shlex.quote(cwd)} && eval "$(</dev/stdin)" </dev/null'
    source = _anonymous_file()
    with open(source, "wb") as file:
        file.write(script)
        file.seek(0)
        return os.posix_spawnp(
            "bash",
            ["bash", "--norc", "-c", launcher],
            env,
            file_actions=[
                (os.POSIX_SPAWN_DUP2, source, 0),
                (os.POSIX_SPAWN_DUP2, writer, 1),
                (os.POSIX_SPAWN_DUP2, writer, 2),
            ],
            setpgroup=0,
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGHUP, signal.SIGQUIT),
        )


def _anonymous_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("script")
    import tempfile  # slow to import, and only needed off Linux

    descriptor, path = tempfile.mkstemp()
    os.unlink(path)
    return descriptor
