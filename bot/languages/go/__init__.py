"""Recipes for Go modules."""

from bot.config import RunnerName
from bot.languages.go.modules import declared, is_manifest
from bot.languages.go.recipe import detect, weight
from bot.languages.package_managers import GO as PACKAGE_MANAGER

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"go": r"\bgo (-C \S+ )?test\b"}
