"""GitHub over HTTP: REST, GraphQL and git."""

from standins.github.api.server import ROUTES, Api

__all__ = ["ROUTES", "Api"]
