"""Recipes for Go modules."""

from bot.config import RunnerName
from bot.workspace.go.modules import declared, is_manifest
from bot.workspace.go.recipes import detect, weight
from bot.workspace.package_managers import GO as PACKAGE_MANAGER

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"go": r"\bgo (-C \S+ )?test\b"}
