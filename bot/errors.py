"""Failures that are meant for a person: each message names the cause and the next step."""


class ReprobotError(Exception):
    """`code` says which kind it is; it picks the wording when the failure ends a run."""

    code = "error"
    is_transient = False
    """Whether the same work may succeed later, so that the service waits and tries again."""


class UsageError(ReprobotError):
    """A mistake in the arguments or the operator's settings."""

    code = "usage"


class ConfigError(UsageError):
    """A mistake in a repository's reprobot.yml."""

    code = "bad_config"
