"""The plugin that reports results from a sandbox's pytest (6 or later, on Python 3.8 or later).

pytest's JUnit report is not enough: it mangles ids, and is written only at the end, so a crash or a
hang leaves nothing. This report has a line of JSON for each step, which ../report.py reads.

There are no assertions here, so: PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import random
import re
from collections.abc import Generator
from types import FunctionType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from bot.languages.python.guest import recorder

    Wrapper = Generator[None, Any, None]
else:
    import reprobot_recorder as recorder

# Options that would stop early, leave tests out, or run them in an order that changes.
_FORCED_OPTIONS: dict[str, object] = {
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


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Wrapper:
    reporter = PytestReporter(recorder.read_orders())
    recorder.remove_plugin_from_env()
    recorder.remove("PYTEST_PLUGINS", ",", __name__)
    early_config.pluginmanager.register(reporter)
    _force_options(early_config.known_args_namespace)
    with reporter.time_limit():
        outcome = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":
        reporter.load_error(reporter.path(error.path), "", error)
        reporter.write(event="end", unrun=0)


class PytestReporter(recorder.Recorder):
    def __init__(self, orders: dict[str, Any]) -> None:
        super().__init__(orders)
        self.tests: dict[Any, dict[str, str]] = {}
        self.reports: list[Any] = []
        self.unrun = 0
        self.write(event="begin")

    def id(self, node: Any) -> str:
        _, separator, rest = str(node.nodeid).partition("::")
        # The checkout's path may differ between runs, so it cannot be part of an id.
        return (
            self.path(_location(node))
            + separator
            + recorder.escaped(rest.replace(f"{self.root}/", ""))
        )

    def failure(self, message: str) -> BaseException:
        return pytest.fail.Exception(message)

    def load_error(self, name: str, hides: str, error: BaseException) -> None:
        while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__:
            error = error.__cause__
        super().load_error(name, hides, error)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        _force_options(config.option)
        yield

    def _ignores(self, location: object) -> bool | None:
        path = self.path(location)
        return None if self.may_hold_wanted(path) or path.endswith("__init__.py") else True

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
        unwanted = {item for item in items if not self.wants(self.id(item))}
        if unwanted:
            config.hook.pytest_deselected(items=list(unwanted))
            items[:] = [item for item in items if item not in unwanted]

    def pytest_collection_finish(self, session: Any) -> None:
        # Describe tests now, since one may leave the file system mocked or its parameters changed.
        for item in session.items:
            test_id, file = self.id(item), self.path(_location(item))
            case = _case(item, test_id, self.root)
            code = recorder.doctest_digest(getattr(item, "dtest", None))
            self.tests[item] = {"id": test_id, "file": file, "case": case, "code": code}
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
        """Combine the reports of set-up, call, subtests and teardown into a status and message."""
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
            return self.message(str(told[2]).replace("Skipped: ", "", 1))
        if crash := getattr(told, "reprcrash", None):
            where = str(crash.path).startswith(self.root) and f"\nat {crash.path}:{crash.lineno}"
            return self.message(crash.message) + self.message(where or "")
        return self.message(getattr(told, "errorstring", None) or str(told)[-recorder.MESSAGE :])

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        gave_up = exitstatus in (2, 3, 4) and not self.tests
        self.write(event="end", unrun=self.unrun, gave_up=gave_up)
        if exitstatus == 5 and self.names is not None:
            session.exitstatus = 0  # the chosen tests may be in a script's next call of pytest


def _force_options(options: object) -> None:
    for name, value in _FORCED_OPTIONS.items():
        if hasattr(options, name):
            setattr(options, name, value)


def _location(node: Any) -> object:
    return getattr(node, "path", None) or node.fspath


def _case(item: Any, test_id: str, root: str) -> str:
    """Identify a test by its parameters, leaving out the expected value, or else the last one."""
    parameters = getattr(getattr(item, "callspec", None), "params", None)
    if not parameters:
        return test_id
    inputs = [name for name in parameters if not _EXPECTATION.search(name)]
    if len(inputs) == len(parameters) or not inputs:
        inputs = list(parameters)[:-1] or list(parameters)
    values = [_stable_repr(parameters[name]).replace(root, "") for name in inputs]
    family = test_id[: test_id.find("[", test_id.find("::"))]
    return f"{family}#{recorder.digest(values)}"


def _stable_repr(value: Any, depth: int = 0) -> str:
    """Return a repr that has no memory addresses and runs none of the project's code."""
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if kind in (list, tuple, set, frozenset, dict) and depth < 5:
        parts = [
            _stable_repr(each, depth + 1) for each in (value.items() if kind is dict else value)
        ]
        return ",".join(parts if kind in (list, tuple) else sorted(parts)).join("()")
    if kind is int:
        return hex(value)  # there is a limit on decimal digits
    if kind in (str, bytes, float, complex, bool) or library in _PLAIN_MODULES:
        return repr(value)
    return str(value.__name__ if kind in (type, FunctionType) else kind.__name__)
