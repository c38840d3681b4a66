"""Recipes for Python projects, as a pure function of their files."""

from bot.languages.package_managers import PYTHON as PACKAGE_MANAGER
from bot.languages.python.recipe.declared import declared
from bot.languages.python.recipe.detect import detect, weight
from bot.languages.python.recipe.project import is_manifest
from bot.languages.python.recipe.suites import RUNNERS

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]
