"""One adapter for each test runner."""

from collections.abc import Mapping
from importlib import import_module

from bot.config import RunnerName
from bot.proof.runners.protocol import Kind, Runner
from bot.redaction import Redactor
from bot.workspace import Recipe

__all__ = ["Kind", "Runner", "runners_for"]

# By name, so that a run loads only its own language's adapter and parsers.
_ADAPTERS: Mapping[RunnerName, str] = {
    "pytest": "pytest.Pytest",
    "unittest": "unittest.Unittest",
    "django": "unittest.Django",
    "vitest": "javascript.Vitest",
    "jest": "javascript.Jest",
    "mocha": "javascript.Mocha",
    "node": "javascript.NodeTest",
    "go": "go.GoTest",
    "cargo": "cargo.CargoTest",
    "ctest": "ctest.CTest",
    "maven": "maven.Maven",
    "junit": "generic.JUnit",
    "tap": "generic.Tap",
    "script": "script.Script",
}


def runners_for(recipe: Recipe, redact: Redactor) -> tuple[Runner, ...]:
    runners = []
    for suite in recipe.suites:
        module, _, adapter = _ADAPTERS[suite.runner or "pytest"].partition(".")
        make = getattr(import_module(f"{__name__}.{module}"), adapter)
        runners.append(make(suite, recipe.env, redact))
    return tuple(runners)
