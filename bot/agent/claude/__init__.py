"""Claude, through the Messages API. Importing this loads the SDK, which is slow."""

from bot.agent.claude.client import Claude
from bot.agent.claude.connecting import connect
from bot.agent.claude.endpoint import direct

__all__ = ["Claude", "connect", "direct"]
