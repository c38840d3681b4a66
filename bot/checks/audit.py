"""The ecosystem's audit of a changed dependency."""

from bot.domain import Check
from bot.workspace import Mirror, Recipe, Workspace


async def with_audit(recipe: Recipe, mirror: Mirror, base: str, manifests: str) -> Recipe:
    return recipe


async def audit(workspace: Workspace) -> Check | None:
    return None
