"""Recipes for Go modules."""

from bot.config import RunnerName
from bot.workspace.go.modules import declared, is_manifest
from bot.workspace.go.recipes import detect, weight

__all__ = ["LOCK_FILES", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"go": r"\bgo (-C \S+ )?test\b"}
LOCK_FILES: tuple[str, ...] = ("go.sum", "go.work.sum")
