"""Recipes for Python projects, as a pure function of their files."""

from bot.workspace.package_managers import PYTHON as PACKAGE_MANAGER
from bot.workspace.python.declared import declared
from bot.workspace.python.project import is_manifest
from bot.workspace.python.recipes import detect, weight
from bot.workspace.python.suites import RUNNERS

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]
