"""Recipes for Maven."""

from bot.config import RunnerName
from bot.workspace.maven.pom import is_pom as is_manifest
from bot.workspace.maven.recipes import declared, detect, weight

__all__ = ["LOCK_FILES", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"maven": r"\bmvnw?\b"}
LOCK_FILES: tuple[str, ...] = ()
