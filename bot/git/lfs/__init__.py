"""Git LFS without the git-lfs program: finding a tree's pointers and fetching their contents."""

from bot.git.lfs.objects import Objects
from bot.git.lfs.pointers import Pointer, find_pointers

__all__ = ["Objects", "Pointer", "find_pointers"]
