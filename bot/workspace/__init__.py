"""A repository on the host and in a sandbox: mirror, recipe, snapshot, and the changes back."""

from bot.workspace.access import Access
from bot.workspace.capture import Capture
from bot.workspace.checkout import Checkout
from bot.workspace.clone import REPO
from bot.workspace.detect import find_recipe, read_config
from bot.workspace.entries import BadChange, Change, Entry
from bot.workspace.git import GitError
from bot.workspace.mirror import Identity, Mirror
from bot.workspace.recipe import NoRecipe, Recipe, expand
from bot.workspace.remote import PushRefused, Remote
from bot.workspace.workspace import SetupFailed, Workspace

__all__ = [
    "REPO",
    "Access",
    "BadChange",
    "Capture",
    "Change",
    "Checkout",
    "Entry",
    "GitError",
    "Identity",
    "Mirror",
    "NoRecipe",
    "PushRefused",
    "Recipe",
    "Remote",
    "SetupFailed",
    "Workspace",
    "expand",
    "find_recipe",
    "read_config",
]
