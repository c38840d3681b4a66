"""Web pages as text for the model. Only a writer or the config can choose one, never the model."""

from bot.pages.fetch import PageFetcher, PageUnavailable
from bot.pages.links import links_in

__all__ = ["PageFetcher", "PageUnavailable", "links_in"]
