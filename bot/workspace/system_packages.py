"""A repository's `system_packages`."""

from collections.abc import Sequence

from bot.workspace.recipe import Recipe


def with_system_packages(recipe: Recipe, packages: Sequence[str]) -> Recipe:
    return recipe
