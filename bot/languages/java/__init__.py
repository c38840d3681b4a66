"""Recipes for Maven."""

from bot.config import RunnerName
from bot.languages.java.pom import is_pom as is_manifest
from bot.languages.java.recipe import declared, detect, weight
from bot.languages.package_managers import MAVEN as PACKAGE_MANAGER

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"maven": r"\bmvnw?\b"}
