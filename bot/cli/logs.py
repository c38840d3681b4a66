"""Logs: readable on a terminal, JSON anywhere else, and without secrets in either."""

import logging
import sys

import structlog
from structlog.typing import Processor

from bot.redaction import Redactor


class _Formatter(structlog.stdlib.ProcessorFormatter):
    def __init__(self, redact: Redactor, shared: list[Processor]) -> None:
        renderers: list[Processor] = (
            [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
            if sys.stderr.isatty()
            else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        )
        super().__init__(
            foreign_pre_chain=shared, processors=[self.remove_processors_meta, *renderers]
        )
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def configure_logs(redact: Redactor, level: int = logging.WARNING) -> None:
    """Send redacted logs to stderr, including libraries' logs from warning level up."""
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("reprobot"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(redact, shared))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("reprobot").setLevel(level)
    # DBOS prints in a format of its own unless its logger has a handler already.
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
    # Bandit's loader complains of each optional report format that is not installed.
    logging.getLogger("stevedore").setLevel(logging.CRITICAL)
