"""Web pages as text for the model. Only a writer or the config can choose one, never the model."""

from bot.pages.fetch import PageFetcher
from bot.pages.links import addresses_in

__all__ = ["PageFetcher", "addresses_in"]
