"""Route declaration and path matching for the REST endpoints."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

Handler = TypeVar("Handler", bound=Callable[..., object])
PATTERNS = {"int": r"\d+", "path": ".*", "": "[^/]+"}
PARAMETER = re.compile(r"\{(\w+):?(\w*)\}")


@dataclass(frozen=True)
class Route:
    """One endpoint: its method, path template, required access, success status and handler.

    `needs` is a permission (or `this|that`), at read level for a GET and otherwise at write level.
    Outside a repository it is one of the kinds of caller in `auth`.
    """

    method: str
    template: str
    needs: str
    status: int
    handler: Callable[..., object]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        template = self.template.replace("{owner}/{repo}", "-/-").replace(".", r"\.")
        return re.compile(PARAMETER.sub(lambda p: f"(?P<{p[1]}>{PATTERNS[p[2]]})", template))

    def match(self, path: str) -> dict[str, int | str] | None:
        match = self._pattern.fullmatch(path)
        if match is None:
            return None
        return {
            name: int(value) if f"{{{name}:int}}" in self.template else value
            for name, value in match.groupdict().items()
        }


class Routes(list[Route]):
    def on(self, request: str, needs: str, status: int = 200) -> Callable[[Handler], Handler]:
        """Register a handler for `request`: a method and a path, where `~` means a repository."""
        method, template = request.replace("~", "/repos/{owner}/{repo}").split()

        def register(handler: Handler) -> Handler:
            self.append(Route(method, template, needs, status, handler))
            return handler

        return register
