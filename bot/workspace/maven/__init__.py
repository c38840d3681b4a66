"""Recipes for Maven."""

from bot.config import RunnerName
from bot.workspace.maven.pom import is_pom as is_manifest
from bot.workspace.maven.recipes import declared, detect, weight
from bot.workspace.package_managers import MAVEN as PACKAGE_MANAGER

__all__ = ["PACKAGE_MANAGER", "RUNNERS", "declared", "detect", "is_manifest", "weight"]

RUNNERS: dict[RunnerName, str] = {"maven": r"\bmvnw?\b"}
