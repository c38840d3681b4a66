"""The registry of adapters, one for each test runner."""

from collections.abc import Mapping
from importlib import import_module

from bot.config import RunnerName
from bot.languages.base.runner import Kind, Runner
from bot.redaction import Redactor
from bot.workspace import Recipe

__all__ = ["Kind", "Runner", "runners_for"]

# By name, so that a run loads only its own language's adapter and parsers.
_ADAPTERS: Mapping[RunnerName, str] = {
    "pytest": "python.pytest.Pytest",
    "unittest": "python.unittest.Unittest",
    "django": "python.unittest.Django",
    "vitest": "javascript.runner.Vitest",
    "jest": "javascript.runner.Jest",
    "mocha": "javascript.runner.Mocha",
    "node": "javascript.runner.NodeTest",
    "go": "go.runner.GoTest",
    "cargo": "rust.runner.CargoTest",
    "ctest": "cpp.runner.CTest",
    "maven": "java.runner.Maven",
    "junit": "generic.runner.JUnit",
    "tap": "generic.runner.Tap",
    "script": "generic.script.Script",
}


def runners_for(recipe: Recipe, redact: Redactor) -> tuple[Runner, ...]:
    runners = []
    for suite in recipe.suites:
        module, _, adapter = _ADAPTERS[suite.runner or "pytest"].rpartition(".")
        make = getattr(import_module(f"{__package__}.{module}"), adapter)
        runners.append(make(suite, recipe.env, redact))
    return tuple(runners)
