"""What Reprobot remembers: runs and their journals."""

from bot.store.database import Database
from bot.store.journal import Journal, JournalConflict
from bot.store.runs import Run, Runs

__all__ = ["Database", "Journal", "JournalConflict", "Run", "Runs"]
