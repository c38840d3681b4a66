"""What Reprobot remembers: runs and their journals, its pull requests, its inbox and its notes."""

from bot.store.database import Database
from bot.store.journal import Journal, JournalConflict
from bot.store.ledger import Ledger
from bot.store.records import Cue, KeptNote, Pull, Run
from bot.store.roster import Roster
from bot.store.shelf import Shelves

__all__ = [
    "Cue",
    "Database",
    "Journal",
    "JournalConflict",
    "KeptNote",
    "Ledger",
    "Pull",
    "Roster",
    "Run",
    "Shelves",
]
