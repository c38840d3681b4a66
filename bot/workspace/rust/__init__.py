"""Recipes for Cargo."""

from bot.config import RunnerName
from bot.workspace.rust.crates import declared, is_manifest
from bot.workspace.rust.recipes import detect, weight

__all__ = ["LOCK_FILES", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"cargo": r"\bcargo( [+-]\S+)* (test|t)\b"}
LOCK_FILES: tuple[str, ...] = ("Cargo.lock",)
