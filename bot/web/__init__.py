"""The HTTP side of the service."""

from bot.web.app import create_app

__all__ = ["create_app"]
