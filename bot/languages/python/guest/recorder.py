"""The report writer for the pytest and unittest plugins. It runs in a sandbox, on Python 3.8+.

It writes a line of JSON for each step, so that a crash or a hang still leaves a report.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MESSAGE = 1_000


class Recorder:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.root = os.path.realpath(orders["root"])
        self.seconds = orders["seconds"]
        self.names = None if orders["names"] is None else set(orders["names"])
        self.files = {name.partition("::")[0] for name in self.names or ()}
        self.folders = {folder for file in self.files for folder in holders(file)}
        self.done = set(orders["done"])
        self.report = open(orders["report"], "ab", buffering=0)  # noqa: SIM115
        self.process = os.getpid()
        self.alarms = 0

    def write(self, **fields: object) -> None:
        if os.getpid() == self.process:  # a test's forked child may reach this code too
            self.report.write(json.dumps(fields).encode() + b"\n")

    def path(self, path: object) -> str:
        """Return the path from the repository's root. A symlink keeps its name, as in pytest."""
        folder, name = os.path.split(str(path))
        return escaped(os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root))

    def wants(self, test_id: str) -> bool:
        chosen = self.names is None or not self.names.isdisjoint(holders(test_id))
        return chosen and test_id not in self.done

    def may_hold_wanted(self, path: str) -> bool:
        if self.names is None or path in self.folders:
            return True
        return not self.files.isdisjoint(holders(path))

    def message(self, text: str) -> str:
        text = text[: 10 * MESSAGE].replace(f"{self.root}/", "")
        return text[:MESSAGE].rstrip().encode(errors="backslashreplace").decode()

    def load_error(self, name: str, hides: str, error: BaseException) -> None:
        file = name
        if isinstance(error, SyntaxError) and error.filename:
            file = self.path(error.filename)
        message = self.message(f"{type(error).__name__}: {error}")
        fields = {"id": name, "hides": hides, "file": file, "cause": _cause(error)}
        self.write(event="load_error", message=message, **fields)

    @contextmanager
    def time_limit(self) -> Iterator[None]:
        if signal.getsignal(signal.SIGALRM) != signal.SIG_DFL:  # the project uses SIGALRM itself
            yield
            return
        signal.signal(signal.SIGALRM, self._on_timeout)
        self.reset_timeout()
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            if signal.getsignal(signal.SIGALRM) == self._on_timeout:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def reset_timeout(self) -> None:
        """Restart the timeout, if one is active."""
        if signal.getsignal(signal.SIGALRM) == self._on_timeout:
            self.alarms = 0
            signal.setitimer(signal.ITIMER_REAL, self.seconds, min(self.seconds, 10))

    def failure(self, message: str) -> BaseException:
        """Return the exception to raise in a test that has timed out."""
        return AssertionError(f"Failed: {message}")

    def _on_timeout(self, *_: object) -> None:
        __tracebackhide__ = True
        self.alarms += 1
        self.write(event="hung", seconds=self.seconds)
        if self.alarms > 2:  # the test swallows the timeout exception
            os._exit(1)
        raise self.failure(f"timed out after {self.seconds:g} s")


def read_orders() -> dict[str, Any]:
    with open(os.environ["REPROBOT_ORDERS"], encoding="utf-8") as file:
        return dict(json.load(file))


def remove_plugin_from_env() -> None:
    """Remove the plugin from the environment, so that a runner a test starts is not recorded."""
    os.environ.pop("REPROBOT_ORDERS", None)
    remove("PYTHONPATH", os.pathsep, os.path.dirname(__file__))


def remove(variable: str, separator: str, value: str) -> None:
    rest = [part for part in os.environ.pop(variable, "").split(separator) if part != value]
    if any(rest):
        os.environ[variable] = separator.join(rest)


def holders(test_id: str) -> list[str]:
    """Return the id, and the ids of the folders, file, classes and function that hold it."""
    return [test_id[: match.start()] for match in re.finditer(r"/|::|\[|\Z", test_id)]


def escaped(name: str) -> str:
    """Escape unprintable characters, as pytest does by default in ids but not in file names."""
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], name)


def doctest_digest(doctest: object) -> str:
    examples = getattr(doctest, "examples", None)
    return digest([(e.source, e.want, e.options) for e in examples]) if examples else ""


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _cause(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return "syntax"
    signs = {
        ImportError: "cannot import name|No module named",
        AttributeError: r"^(module|type object) .* has no attribute|^\w+$",
        TypeError: "unexpected keyword argument",
    }
    missing = any(isinstance(error, k) and re.search(s, str(error)) for k, s in signs.items())
    return "missing_name" if missing and "circular import" not in str(error) else "other"
