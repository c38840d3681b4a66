"""Recipes for npm, pnpm and yarn, as a pure function of a project's files."""

from bot.languages.javascript.packages import declared, is_manifest
from bot.languages.javascript.recipe import detect, weight
from bot.languages.javascript.scripts import RUNNERS
from bot.languages.package_managers import JAVASCRIPT as PACKAGE_MANAGER

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]
