"""Any model behind the Chat Completions API. Importing this loads the SDK, which is an extra."""

from bot.agent.models.openai.client import ChatModel, connect

__all__ = ["ChatModel", "connect"]
