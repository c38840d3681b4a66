"""Failures that are meant for a person: each message names the cause and the next step."""

import errno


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
