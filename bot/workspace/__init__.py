"""A repository on the host and in a sandbox: mirror, recipe, snapshot, and the changes back."""

from importlib import import_module
from typing import TYPE_CHECKING

from bot.workspace.access import Access
from bot.workspace.entries import BadChange, Change, Entry
from bot.workspace.git import GitError
from bot.workspace.mirror import Identity, Mirror
from bot.workspace.recipe import NoRecipe, Recipe, expand
from bot.workspace.remote import PushRefused, Remote, RemoteDown
from bot.workspace.repair import MirrorDamaged

# These load the database and HTTP libraries, which is slow for a command that only reads a mirror.
_ON_DEMAND = {
    "Capture": "capture",
    "Checkout": "checkout",
    "SetupFailed": "workspace",
    "Workspace": "workspace",
    "find_recipe": "detect",
    "read_config": "detect",
}

if TYPE_CHECKING:
    from bot.workspace.capture import Capture
    from bot.workspace.checkout import Checkout
    from bot.workspace.detect import find_recipe, read_config
    from bot.workspace.workspace import SetupFailed, Workspace
else:

    def __getattr__(name):
        if name not in _ON_DEMAND:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)


__all__ = [
    "Access",
    "BadChange",
    "Capture",
    "Change",
    "Checkout",
    "Entry",
    "GitError",
    "Identity",
    "Mirror",
    "MirrorDamaged",
    "NoRecipe",
    "PushRefused",
    "Recipe",
    "Remote",
    "RemoteDown",
    "SetupFailed",
    "Workspace",
    "expand",
    "find_recipe",
    "read_config",
]
