"""The code map: indexing a repository, ranking its files for an issue, and looking up code."""

from bot.codemap.index import Index
from bot.codemap.ranking import Ranking, rank

__all__ = ["Index", "Ranking", "rank"]
