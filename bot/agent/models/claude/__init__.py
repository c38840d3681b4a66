"""Claude, through the Messages API. Importing this loads the SDK, which is slow."""

from bot.agent.models.claude.client import Claude
from bot.agent.models.claude.endpoint import direct
from bot.agent.models.claude.factory import connect

__all__ = ["Claude", "connect", "direct"]
