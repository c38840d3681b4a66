"""One adapter for each test runner."""

from bot.proof.runners.protocol import Kind, Runner
from bot.proof.runners.pytest import Pytest
from bot.redaction import Redactor
from bot.workspace import Recipe

__all__ = ["Kind", "Runner", "runners_for"]


def runners_for(recipe: Recipe, redact: Redactor) -> tuple[Runner, ...]:
    adapters = {"pytest": Pytest}
    return tuple(
        adapters[suite.runner or "pytest"](suite, recipe.env, redact) for suite in recipe.suites
    )
