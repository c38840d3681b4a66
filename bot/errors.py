"""Errors and warnings that are meant for a person: each names the cause and the next step."""

import errno
import logging
from collections.abc import Iterable

LOGGER = "reprobot.input"


class ReprobotError(Exception):
    """The base of user-facing errors. `code` picks the wording when one ends a run."""

    code = "error"
    is_transient = False
    """Whether the same work may succeed later, so that the service waits and tries again."""


class UsageError(ReprobotError):
    """A mistake in the arguments or the operator's settings."""

    code = "usage"


class ConfigError(UsageError):
    """A mistake in a repository's reprobot.yml."""

    code = "bad_config"


def is_transient(error: Exception) -> bool:
    """Return whether the work that raised this may succeed later. A sandbox's errors say so too."""
    return getattr(error, "is_transient", False) or is_disk_full(error)


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def warn(messages: Iterable[str]) -> None:
    """Warn about input that can be used, but probably does not say what was meant.

    Each message goes to the log, or to standard error until a log is set up.
    """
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
