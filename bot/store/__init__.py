"""What Reprobot remembers: runs and their journals."""

from bot.store.database import Database
from bot.store.journal import Journal, JournalConflict

__all__ = ["Database", "Journal", "JournalConflict"]
