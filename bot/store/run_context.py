"""What every step of a run needs in order to store things."""

from collections.abc import Callable
from typing import Final

from bot.redaction import Redactor
from bot.store.cache import Cache
from bot.store.database import Database
from bot.store.journal import Journal
from bot.store.values import LastingValues


class RunContext:
    """One run's journal and redactor, with the stores that all runs share."""

    def __init__(self, database: Database, journal: Journal, shared: Redactor) -> None:
        self.journal: Final = journal
        self.redact: Final = Redactor(inner=shared)
        """The run's redactor, which masks the shared secrets and those that this run comes across.

        Other runs never learn the latter. It is for incoming text only: model replies are signed,
        so they are stored as they are.
        """
        self.cache: Final = Cache(database)
        self.values: Final = LastingValues(database)
        self.on_progress: Callable[[str, float, str], None] | None = None
        """What to call with a long command's purpose, its seconds so far and its latest line."""
