"""A repository in a sandbox: its set-up, its snapshot, and the changes that come back."""

from bot.workspace.capture import Capture
from bot.workspace.checkout import Checkout
from bot.workspace.recipe import FileRules, NoRecipe, Recipe, expand
from bot.workspace.workspace import SetupFailed, Workspace

__all__ = [
    "Capture",
    "Checkout",
    "FileRules",
    "NoRecipe",
    "Recipe",
    "SetupFailed",
    "Workspace",
    "expand",
]
