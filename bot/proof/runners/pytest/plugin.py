"""Runs in a sandbox, inside the repository's own pytest (6 or later, on Python 3.8 or later).

pytest's JUnit report cannot serve: it mangles ids, and is written only at the end, so a crash or a
hang leaves nothing. This one is a line of JSON for each step, which report.py reads.

There are no assertions here, so: PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import hashlib
import json
import os
import random
import re
import signal
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    Wrapper = Generator[None, Any, None]

# Options that would stop early, leave tests out, or run them in an order that changes.
_STEADY: dict[str, object] = {
    "continue_on_collection_errors": True,
    "maxfail": 0,
    **dict.fromkeys(["lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip"], False),
    **dict.fromkeys(["stepwise_reset", "usepdb", "trace", "looponfail", "testmon"], False),
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "randomly_reorganize": False,
    "randomly_seed": 1,
    "random_order_enabled": False,
    "random_order_bucket": "none",
}
_EXPECTATION = re.compile(r"expect|want|result|output|^(exp|out|ref|res)$", re.IGNORECASE)
_PLAIN_MODULES = ("datetime", "decimal", "fractions", "pathlib")
_MESSAGE = 1_000


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Wrapper:
    with open(os.environ.pop("REPROBOT_ORDERS"), encoding="utf-8") as file:
        reporter = Reporter(json.load(file))
    # A pytest that one of the tests starts is not ours to report on.
    _remove("PYTEST_PLUGINS", ",", __name__)
    _remove("PYTHONPATH", os.pathsep, os.path.dirname(__file__))
    early_config.pluginmanager.register(reporter)
    _steady(early_config.known_args_namespace)
    with reporter.time_limit():
        outcome = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":
        reporter.load_error(reporter.path(error.path), "", error)
        reporter.write(event="end", unrun=0)


class Reporter:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.root = os.path.realpath(orders["root"])
        self.seconds = orders["seconds"]
        self.names = None if orders["names"] is None else set(orders["names"])
        self.files = {name.partition("::")[0] for name in self.names or ()}
        self.folders = {folder for file in self.files for folder in _holders(file)}
        self.done = set(orders["done"])
        self.report = open(orders["report"], "ab", buffering=0)  # noqa: SIM115
        self.process = os.getpid()
        self.tests: dict[Any, dict[str, str]] = {}
        self.reports: list[Any] = []
        self.unrun = self.alarms = 0
        self.write(event="begin")

    def write(self, **fields: object) -> None:
        if os.getpid() == self.process:  # a test's forked child may find its way back here
            self.report.write(json.dumps(fields).encode() + b"\n")

    def path(self, path: object) -> str:
        """From the repository's root. A symlinked file keeps its own name, as in pytest's ids."""
        folder, name = os.path.split(str(path))
        return _text(os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root))

    def id(self, node: Any) -> str:
        _, separator, rest = str(node.nodeid).partition("::")
        # Where the checkout lies may differ between runs, so it cannot be part of an id.
        return self.path(_location(node)) + separator + _text(rest.replace(f"{self.root}/", ""))

    @contextmanager
    def time_limit(self) -> Iterator[None]:
        if signal.getsignal(signal.SIGALRM) != signal.SIG_DFL:  # the project has its own use for it
            yield
            return
        self.alarms = 0
        signal.signal(signal.SIGALRM, self._ring)
        signal.setitimer(signal.ITIMER_REAL, self.seconds, min(self.seconds, 10))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            if signal.getsignal(signal.SIGALRM) == self._ring:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def _ring(self, *_: object) -> None:
        __tracebackhide__ = True
        self.alarms += 1
        self.write(event="hung", seconds=self.seconds)
        if self.alarms > 2:  # the test swallows whatever is thrown at it
            os._exit(1)
        pytest.fail(f"timed out after {self.seconds:g} s")

    def load_error(self, name: str, hides: str, error: BaseException) -> None:
        while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__:
            error = error.__cause__
        file = name
        if isinstance(error, SyntaxError) and error.filename:
            file = self.path(error.filename)
        message = self._message(f"{type(error).__name__}: {error}")
        fields = {"id": name, "hides": hides, "file": file, "cause": _cause(error)}
        self.write(event="load_error", message=message, **fields)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        _steady(config.option)
        yield

    def _ignores(self, location: object) -> bool | None:
        path = self.path(location)
        if self.names is None or path in self.folders or path.endswith("__init__.py"):
            return None
        return self.files.isdisjoint(_holders(path)) or None

    if hasattr(pytest, "version_tuple"):  # since 7.0, as is this name for the argument

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: object) -> bool | None:
            return self._ignores(collection_path)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        with self.time_limit():
            outcome = yield
        if outcome.excinfo:
            return
        report, name = outcome.get_result(), self.id(collector)
        if report.failed:
            is_folder = os.path.isdir(str(_location(collector)))
            hides = "" if name == "." else f"{name}/" if is_folder else f"{name}::"
            self.load_error(name, hides, report.call.excinfo.value)
        elif report.skipped:
            file = self.path(_location(collector))
            self.write(event="skipped", id=name, file=file, message=self._explain(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Wrapper:
        state = random.getstate()
        random.seed(0)  # for a hook that shuffles
        yield
        random.setstate(state)
        unwanted = {item for item in items if not self._wants(self.id(item))}
        if unwanted:
            config.hook.pytest_deselected(items=list(unwanted))
            items[:] = [item for item in items if item not in unwanted]

    def _wants(self, test_id: str) -> bool:
        chosen = self.names is None or not self.names.isdisjoint(_holders(test_id))
        return chosen and test_id not in self.done

    def pytest_collection_finish(self, session: Any) -> None:
        # Now, because a test may leave the file system mocked or its parameters changed.
        for item in session.items:
            test_id, file = self.id(item), self.path(_location(item))
            case = _case(item, test_id, self.root)
            self.tests[item] = {"id": test_id, "file": file, "case": case, "code": _code(item)}
        self.unrun = len(session.items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.reports = []
        self.write(event="start", **self.tests[item])
        with self.time_limit():
            outcome = yield
        if not outcome.excinfo:
            status, message = self._outcome()
            self.write(event="finish", status=status, message=message)
            self.unrun -= 1

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    def _outcome(self) -> tuple[str, str]:
        """Set-up, the call, its subtests and teardown each have a report."""
        for report in self.reports:
            if report.failed:
                phase = "" if report.when == "call" else f"in {report.when}: "
                return "failed", phase + self._explain(report)
        own = [report for report in self.reports if not hasattr(report, "context")]
        if any(hasattr(report, "wasxfail") for report in own):
            return "skipped", "it is marked as expected to fail"
        if any(report.passed and report.when == "call" for report in own):
            return "passed", ""
        return "skipped", next((self._explain(report) for report in own if report.skipped), "")

    def _explain(self, report: Any) -> str:
        told = report.longrepr
        if isinstance(told, tuple):
            return self._message(str(told[2]).replace("Skipped: ", "", 1))
        if crash := getattr(told, "reprcrash", None):
            where = str(crash.path).startswith(self.root) and f"\nat {crash.path}:{crash.lineno}"
            return self._message(crash.message) + self._message(where or "")
        return self._message(getattr(told, "errorstring", None) or str(told)[-_MESSAGE:])

    def _message(self, text: str) -> str:
        text = text[: 10 * _MESSAGE].replace(f"{self.root}/", "")
        return text[:_MESSAGE].rstrip().encode(errors="backslashreplace").decode()

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        gave_up = exitstatus in (2, 3, 4) and not self.tests
        self.write(event="end", unrun=self.unrun, gave_up=gave_up)
        if exitstatus == 5 and self.names is not None:
            session.exitstatus = 0  # the chosen tests may be in a script's next call of pytest


def _steady(options: object) -> None:
    for name, value in _STEADY.items():
        if hasattr(options, name):
            setattr(options, name, value)


def _remove(variable: str, separator: str, value: str) -> None:
    rest = [part for part in os.environ.pop(variable, "").split(separator) if part != value]
    if any(rest):
        os.environ[variable] = separator.join(rest)


def _location(node: Any) -> object:
    return getattr(node, "path", None) or node.fspath


def _holders(test_id: str) -> list[str]:
    """The id itself, and those of the folders, file, classes and function that hold it."""
    return [test_id[: match.start()] for match in re.finditer(r"/|::|\[|\Z", test_id)]


def _text(name: str) -> str:
    """pytest escapes ids like this too, unless it is told not to. It leaves file names alone."""
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], name)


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


def _case(item: Any, test_id: str, root: str) -> str:
    """A parametrized test is known by its inputs: all but the expectation, or else the last."""
    parameters = getattr(getattr(item, "callspec", None), "params", None)
    if not parameters:
        return test_id
    inputs = [name for name in parameters if not _EXPECTATION.search(name)]
    if len(inputs) == len(parameters) or not inputs:
        inputs = list(parameters)[:-1] or list(parameters)
    values = [_plain(parameters[name]).replace(root, "") for name in inputs]
    family = test_id[: test_id.find("[", test_id.find("::"))]
    return f"{family}#{_digest(values)}"


def _plain(value: Any, depth: int = 0) -> str:
    """Like repr, but free of addresses, and it runs none of the project's code."""
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if kind in (list, tuple, set, frozenset, dict) and depth < 5:
        parts = [_plain(each, depth + 1) for each in (value.items() if kind is dict else value)]
        return ",".join(parts if kind in (list, tuple) else sorted(parts)).join("()")
    if kind is int:
        return hex(value)  # there is a limit on decimal digits
    if kind in (str, bytes, float, complex, bool) or library in _PLAIN_MODULES:
        return repr(value)
    return str(value.__name__ if kind in (type, FunctionType) else kind.__name__)


def _code(item: Any) -> str:
    examples = getattr(getattr(item, "dtest", None), "examples", None)
    return _digest([(e.source, e.want, e.options) for e in examples]) if examples else ""


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
