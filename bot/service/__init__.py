"""From a delivery to a pull request: admit, queue, run, publish."""

from bot.service.context import Context
from bot.service.queue import Queue

__all__ = ["Context", "Queue"]
