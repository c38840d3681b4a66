"""Where things are in a repository."""

from bot.codemap.index import Index
from bot.codemap.ranking import Ranking, rank

__all__ = ["Index", "Ranking", "rank"]
