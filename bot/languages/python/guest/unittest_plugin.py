"""The plugin that reports unittest's results, as a sandbox's `sitecustomize` (Python 3.8+).

unittest has no plugins and no report. But whatever starts it, be that `-m unittest`, `manage.py` or
a script, ends by calling a TestSuite with a result, so that call is patched.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import re
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bot.languages.python.guest import recorder
else:
    import reprobot_recorder as recorder

_EVENTS = ("startTest", "stopTest", "addSuccess", "addError", "addFailure", "addSubTest")
_EVENTS_WITHOUT_A_VERDICT = ("addSkip", "addExpectedFailure", "addUnexpectedSuccess")
_DEFAULT_ATTRIBUTES = frozenset(vars(unittest.TestCase()))


class UnittestReporter(recorder.Recorder):
    def __init__(self, orders: dict[str, Any]) -> None:
        super().__init__(orders)
        self.folder = self.path(orders["folder"])
        self.is_running = False
        self.namesakes: dict[str, list[object]] = {}
        self.tests: dict[int, tuple[Any, dict[str, str]]] = {}
        self.unrun: set[int] = set()
        self.current: Any = None
        self.outcome = ("", "")

    def run(self, original: Callable[..., Any], suite: Any, result: Any, *rest: Any) -> Any:
        recorder.remove_plugin_from_env()
        self.write(event="begin")
        self.tests = {}
        self._prune(suite)
        self.unrun = set(self.tests)
        result.failfast = False
        for event in (*_EVENTS, *_EVENTS_WITHOUT_A_VERDICT):
            if hasattr(result, event):
                setattr(result, event, partial(self._on_event, event, getattr(result, event)))
        self.is_running = True
        try:
            with self.time_limit():
                return original(suite, result, *rest)
        finally:
            self.is_running = False
            self.write(event="end", unrun=len(self.unrun))

    def _prune(self, suite: Any) -> None:
        """Drop unselected tests in place, since a project's suite class may have its own logic."""
        suite._tests = [test for test in suite._tests if self._keeps(test)]

    def _keeps(self, test: Any) -> bool:
        if isinstance(test, unittest.BaseTestSuite):
            self._prune(test)
            return True
        if type(test).__module__ == "unittest.loader":
            self._not_loaded(test)
            return False
        about = self._describe(test)
        if wanted := self.wants(about["id"]):
            self.tests[id(test)] = test, about
        return wanted

    def _not_loaded(self, test: Any) -> None:
        """Report the loader's placeholder test for a module that fails or skips on import."""
        error = getattr(test, "_reprobot_error", None) or getattr(test, "_exception", None)
        source = _source_of(test._testMethodName, error, self.root)
        file = self.path(source) if source else test._testMethodName
        package = os.path.dirname(file) if file.endswith("/__init__.py") else ""
        if not self.may_hold_wanted(package or file):
            return
        if error:
            self.load_error(file, f"{package}/" if package else f"{file}::", error)
        else:
            why = getattr(getattr(test, test._testMethodName), "__unittest_skip_why__", "")
            self.write(event="skipped", id=file, file=file, message=self.message(why))

    def _describe(self, test: Any) -> dict[str, str]:
        doctest, kind = getattr(test, "_dt_test", None), type(test)
        source = getattr(sys.modules.get(kind.__module__), "__file__", None)
        name = f"{kind.__name__}::{getattr(test, '_testMethodName', '')}"
        if doctest:
            source, name = doctest.filename, doctest.name
        elif isinstance(test, unittest.FunctionTestCase):
            function = vars(test)["_testFunc"]
            source, name = getattr(sys.modules.get(function.__module__), "__file__", ""), test.id()
        file = self.path(source) if source else ".."
        if file.startswith(".."):
            file = self.folder
        test_id = self._unique_id(f"{file}::{recorder.escaped(name)}", test)
        code = recorder.doctest_digest(doctest)
        return {"id": test_id, "file": file, "case": test_id, "code": code}

    def _unique_id(self, test_id: str, test: Any) -> str:
        """Make a test's id unique. A class that two files import is found twice but has one id."""
        identity = type(test) if vars(test).keys() <= _DEFAULT_ATTRIBUTES else object()
        known = self.namesakes.setdefault(test_id, [])
        if identity not in known:
            known.append(identity)
        return f"{test_id}[{place + 1}]" if (place := known.index(identity)) else test_id

    def _on_event(
        self, event: str, original: Callable[..., Any], test: Any, *rest: Any, **named: Any
    ) -> Any:
        outcome = self._outcome(event, *rest, *named.values())
        if event == "startTest" and id(test) in self.tests:
            self._start(test)
        elif event == "stopTest" and test is self.current:
            self._finish(test)
        elif outcome and test is self.current and self.outcome[0] != "failed":
            self.outcome = outcome
        elif outcome and self.current is None:
            for each in self._affected_tests(test):
                self._start(each)
                self.outcome = outcome
                self._finish(each)
        return original(test, *rest, **named)

    def _outcome(self, event: str, *details: Any) -> tuple[str, str] | None:
        if event == "addSuccess":
            return "passed", ""
        if event == "addSkip":
            return "skipped", self.message(str(details[0]))
        if event in _EVENTS_WITHOUT_A_VERDICT:
            return "skipped", "it is marked as expected to fail"
        return ("failed", self._explain(*details[-1])) if details and details[-1] else None

    def _affected_tests(self, holder: Any) -> list[Any]:
        """Return the tests affected by the outcome of a fixture like `setUpClass (tests.Sums)`."""
        if id(holder) in self.tests:  # Python 3.12.1 does not start a test that it skips
            return [holder]
        match = re.fullmatch(r"(\w+) \((.*)\)", str(holder))
        fixture, owner = match.groups() if match else ("", "")
        return [
            test
            for test, _ in self.tests.values()
            if owner in (test.__module__, f"{test.__module__}.{type(test).__qualname__}")
            and (id(test) in self.unrun) == fixture.startswith("setUp")
        ]

    def _start(self, test: Any) -> None:
        self.current, self.outcome = test, ("", "")
        self.write(event="start", **self.tests[id(test)][1])
        self.reset_timeout()

    def _finish(self, test: Any) -> None:
        status, message = self.outcome
        if not status and sys.exc_info()[0] is KeyboardInterrupt:
            return  # the test has aborted the runner
        self.reset_timeout()
        self.write(event="finish", status=status or "skipped", message=message)
        self.unrun.discard(id(test))
        self.current = None

    def _explain(self, kind: type[BaseException], error: BaseException, trace: Any) -> str:
        text = "".join(traceback.format_exception_only(kind, error))
        text = re.sub(r"^AssertionError: (?=Failed: timed out)", "", text)
        places = (f"{f.f_code.co_filename}:{line}" for f, line in traceback.walk_tb(trace))
        ours = [place for place in places if place.startswith(f"{self.root}/")]
        return self.message(text) + self.message(f"\nat {ours[-1]}" if ours else "")


def _source_of(module: str, error: BaseException | None, root: str) -> str | None:
    """Find a module's file, or use the traceback: unittest may give only its name's last part."""
    stems = (os.path.join(os.path.realpath(folder), *module.split(".")) for folder in sys.path)
    files = [stem + ending for stem in stems for ending in ("/__init__.py", ".py")]
    frames = traceback.walk_tb(error.__traceback__) if error else ()
    files += (frame.f_code.co_filename for frame, _ in frames)
    return next((f for f in files if f.startswith(f"{root}/") and os.path.isfile(f)), None)


def _cases(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _cases(test) if isinstance(test, unittest.BaseTestSuite) else [test]


def _patch_unittest(reporter: UnittestReporter) -> None:
    def run_suite(original: Any, suite: Any, result: Any, debug: bool = False) -> Any:
        run = original if reporter.is_running else partial(reporter.run, original)
        return run(suite, result, debug)

    def run_serially(original: Any, runner: Any, test: Any) -> Any:
        is_parallel = hasattr(test, "subsuites") and not reporter.is_running  # as Django's is
        return original(runner, unittest.TestSuite(_cases(test)) if is_parallel else test)

    def load(original: Any, *arguments: Any) -> Any:
        if reporter.is_running:
            return original(*arguments)
        with reporter.time_limit():
            return original(*arguments)

    def keep_cause(original: Any, test: Any, *arguments: Any) -> None:
        original(test, *arguments)
        test._reprobot_error = sys.exc_info()[1]  # unittest keeps only its text

    _wrap(unittest.TestSuite, "run", run_suite)
    _wrap(unittest.TextTestRunner, "run", run_serially)
    _wrap(unittest.TestLoader, "_get_module_from_name", load)
    _wrap(vars(unittest.loader)["_FailedTest"], "__init__", keep_cause)


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **named: wrapper(original, *arguments, **named))


def _run_the_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _run_the_hidden_sitecustomize()
    if "REPROBOT_ORDERS" in os.environ:
        _patch_unittest(UnittestReporter(recorder.read_orders()))
