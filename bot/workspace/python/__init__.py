"""Recipes for Python projects, as a pure function of their files."""

from bot.workspace.python.declared import LOCK_FILES, declared
from bot.workspace.python.project import is_manifest
from bot.workspace.python.recipes import detect, weight
from bot.workspace.python.suites import RUNNERS

__all__ = ["LOCK_FILES", "RUNNERS", "declared", "detect", "is_manifest", "weight"]
