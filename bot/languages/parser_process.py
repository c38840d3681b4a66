"""Parsing in a separate process.

The grammars are written in C and the files are untrusted. Several hundred levels of indentation
crash Python's grammar, and a run of unclosed comments keeps others busy for minutes. In a child
process, that loses one file's outline and does not take the service down. The child runs this
file as a script, so it imports only the standard library.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

LEAST_SECONDS = 1.0
_BYTES_PER_SECOND = 250_000
_T = TypeVar("_T")


def run_isolated(function: Callable[..., _T], *texts: str | bytes) -> _T | None:
    """Call `function` in the child process, or return None if it crashes or times out.

    This blocks. The child must be able to import `function`'s module.
    """
    seconds = LEAST_SECONDS + sum(map(len, texts)) / _BYTES_PER_SECOND
    answer: _T | None = _child(os.getpid()).ask((seconds, function, texts))
    return answer


class _Child:
    """The parser process, started on first use and restarted after it dies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: object) -> _T | None:
        with self._lock:
            try:
                process = self._process = self._process or _start()
                assert process.stdin
                assert process.stdout
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                answer: _T = pickle.load(process.stdout)
            except BaseException as error:
                self.stop()
                if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                    return None
                raise
            return answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


@cache
def _child(_parent: int) -> _Child:
    child = _Child()
    atexit.register(child.stop)
    return child


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", __file__, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
        start_new_session=True,
    )


def _serve() -> None:
    """Answer requests, as the child process, until the input ends."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.path[:] = [str(Path(__file__).parents[2]), *sys.argv[1:]]
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    while True:
        try:
            seconds, function, arguments = pickle.load(requests)
        except EOFError:
            return
        # Processor time, so that a busy machine does not matter. The signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer = function(*arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
