"""Recipes for CMake."""

from bot.config import RunnerName
from bot.languages.cpp.cmake import is_listfile as is_manifest
from bot.languages.cpp.recipe import declared, detect, weight
from bot.languages.package_managers import CMAKE as PACKAGE_MANAGER

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"ctest": r"(^|[\s;&(])ctest(\s|$)"}
