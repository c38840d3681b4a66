"""Recipes for Python projects, as a pure function of their files."""

from bot.languages.python.recipe.detect import detect, weight
from bot.languages.python.recipe.project import is_manifest

__all__ = ["detect", "is_manifest", "weight"]
