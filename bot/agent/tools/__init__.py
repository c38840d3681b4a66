"""What the model can do."""

from bot.agent.tools.toolbox import Answer, Toolbox

__all__ = ["Answer", "Toolbox"]
