"""The GraphQL endpoint."""

from standins.github.api.graph.endpoint import routes

__all__ = ["routes"]
