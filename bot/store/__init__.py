"""What Reprobot remembers: runs and their journals, its pull requests, inbox, outbox and notes."""

from bot.store.database import Database, DatabaseDown
from bot.store.journal import DamagedJournal, Journal, JournalConflict
from bot.store.ledger import Ledger
from bot.store.records import Cue, KeptNote, Message, Pull, Run
from bot.store.roster import Roster
from bot.store.shelf import Shelves

__all__ = [
    "Cue",
    "DamagedJournal",
    "Database",
    "DatabaseDown",
    "Journal",
    "JournalConflict",
    "KeptNote",
    "Ledger",
    "Message",
    "Pull",
    "Roster",
    "Run",
    "Shelves",
]
