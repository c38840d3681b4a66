"""The tools that the model can call."""

from bot.agent.tools.toolbox import Answer, Toolbox

__all__ = ["Answer", "Toolbox"]
