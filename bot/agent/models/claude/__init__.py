"""Claude, through the Messages API. Importing this loads the SDK, which is slow."""

from bot.agent.models.claude.client import Claude, connect
from bot.agent.models.claude.endpoint import direct

__all__ = ["Claude", "connect", "direct"]
