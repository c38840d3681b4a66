"""Parsing in a separate process.

The grammars are written in C and the files are untrusted. Several hundred levels of indentation
crash Python's grammar, and a run of unclosed comments keeps others busy for minutes. In a child
process, that loses one file's outline and does not take the service down.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from bot.languages.base.grammar import SyntaxFault
from bot.languages.syntax.faults import find_new_fault
from bot.languages.syntax.grammars import grammar_of
from bot.languages.syntax.outline import Parsed, outline

LEAST_SECONDS = 1.0
_LARGEST = 1_000_000
_BYTES_PER_SECOND = 250_000
_T = TypeVar("_T")


def parse(path: str, data: bytes) -> Parsed:
    """Return a file's outline; empty if it has no grammar, is huge or breaks the parser. Blocks."""
    return _run_if_parsable(outline, path, data) or Parsed()


def new_fault(path: str, before: str, after: str) -> SyntaxFault | None:
    """Return a syntax error that the edit added. Old ones may be gaps in the grammar. Blocks."""
    return _run_if_parsable(find_new_fault, path, before, after)


def _run_if_parsable(function: Callable[..., _T], path: str, *texts: str | bytes) -> _T | None:
    if not grammar_of(path) or max(map(len, texts)) > _LARGEST:
        return None
    return run_isolated(function, path, *texts)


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
        [sys.executable, "-I", Path(__file__).with_name("child.py"), *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
        start_new_session=True,
    )
