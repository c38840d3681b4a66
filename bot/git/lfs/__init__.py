"""Git LFS, without its program: finding the pointers in a tree, and getting what they stand for."""

from bot.git.lfs.objects import Objects
from bot.git.lfs.pointers import Pointer, find_pointers

__all__ = ["Objects", "Pointer", "find_pointers"]
