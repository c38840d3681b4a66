"""Recipes for npm, pnpm and yarn."""

from bot.config import Config, RunnerName
from bot.workspace.ecosystem import Files
from bot.workspace.recipe import Recipe

RUNNERS: dict[RunnerName, str] = {}
LOCK_FILES: tuple[str, ...] = ()


def is_manifest(path: str) -> bool:
    return False


def weight(files: Files) -> int:
    return 0


def detect(files: Files, config: Config) -> Recipe | None:
    return None


def declared(path: str, text: str) -> set[str]:
    return set()
