"""Reprobot's stored data: runs and their journals, pull requests, inbox, outbox and notes."""

from bot.store.database import Database, DatabaseDown
from bot.store.journal import DamagedJournal, Journal, JournalConflict
from bot.store.records import InboxItem, ItemKind, KeptNote, OutboxMessage, Pull, Store
from bot.store.run_context import RunContext
from bot.store.runs import JobKind, Run, RunState
from bot.store.values import LastingValues
from bot.store.workers import WorkerRegistry

__all__ = [
    "DamagedJournal",
    "Database",
    "DatabaseDown",
    "InboxItem",
    "ItemKind",
    "JobKind",
    "Journal",
    "JournalConflict",
    "KeptNote",
    "LastingValues",
    "OutboxMessage",
    "Pull",
    "Run",
    "RunContext",
    "RunState",
    "Store",
    "WorkerRegistry",
]
