"""Recipes for Cargo."""

from bot.config import RunnerName
from bot.languages.package_managers import RUST as PACKAGE_MANAGER
from bot.languages.rust.crates import declared, is_manifest
from bot.languages.rust.recipe import detect, weight

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"cargo": r"\bcargo( [+-]\S+)* (test|t)\b"}
