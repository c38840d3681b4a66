"""Warnings about input that can be used, but probably does not say what was meant."""

import logging
from collections.abc import Iterable

LOGGER = "reprobot.input"


def warn(messages: Iterable[str]) -> None:
    """Send each message to the log, or to standard error until a log is set up."""
    log = logging.getLogger(LOGGER)
    log.setLevel(logging.WARNING)  # also under a command that logs only errors
    for message in messages:
        log.warning("Warning: %s", message)


class FirstTimeOnly(logging.Filter):
    """A log filter that drops repeats, since a command may read one file several times."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._seen
        self._seen.add(record.getMessage())
        return is_new
