"""Recipes for npm, pnpm and yarn, as a pure function of a project's files."""

from bot.workspace.javascript.packages import declared, is_manifest
from bot.workspace.javascript.recipes import detect, weight
from bot.workspace.javascript.scripts import RUNNERS
from bot.workspace.package_managers import JAVASCRIPT as PACKAGE_MANAGER

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]
