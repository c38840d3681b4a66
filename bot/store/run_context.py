"""What every step of a run needs in order to store things."""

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
        """Also masks the secrets that this run comes across, which other runs never learn.

        It is for incoming text. Model replies are signed, so are stored as they are.
        """
        self.cache: Final = Cache(database)
        self.values: Final = LastingValues(database)
