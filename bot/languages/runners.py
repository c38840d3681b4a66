"""Making the adapters for a recipe's suites, and telling which languages a runner runs."""

from functools import cache

from bot.config import RunnerName
from bot.languages import LANGUAGES, RUNNERS
from bot.languages.base.runner import Runner
from bot.redaction import Redactor
from bot.workspace import Recipe


def runners_for(recipe: Recipe, redact: Redactor) -> tuple[Runner, ...]:
    return tuple(
        RUNNERS[suite.runner or "pytest"].adapter.load()(suite, recipe.env, redact)
        for suite in recipe.suites
    )


@cache
def languages_run_by(runner: RunnerName | None) -> frozenset[str]:
    own = (name for name, each in LANGUAGES.items() if runner in each.runners)
    return frozenset([*own, *RUNNERS[runner].also_runs] if runner else ())
