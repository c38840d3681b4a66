"""Git on the host: the mirror, its remote, history, merges, submodules and LFS."""

from bot.git.entries import BadChange, Change, Entry
from bot.git.mirror import Identity, Mirror
from bot.git.process import GitError
from bot.git.remote import PushRefused, Remote, RemoteDown
from bot.git.repair import MirrorDamaged
from bot.git.sources import Access

__all__ = [
    "Access",
    "BadChange",
    "Change",
    "Entry",
    "GitError",
    "Identity",
    "Mirror",
    "MirrorDamaged",
    "PushRefused",
    "Remote",
    "RemoteDown",
]
