"""Recipes for CMake."""

from bot.config import RunnerName
from bot.workspace.cmake.language import is_listfile as is_manifest
from bot.workspace.cmake.recipes import declared, detect, weight

__all__ = ["LOCK_FILES", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"ctest": r"(^|[\s;&(])ctest(\s|$)"}
LOCK_FILES: tuple[str, ...] = ()
