"""Playing a script: one step for each request."""

import asyncio
from concurrent.futures import Future

from standins.claude.errors import ApiError, Json
from standins.claude.script import Responder, Script, Step


class Player:
    def __init__(self, script: Script) -> None:
        self.script = script
        self._script_failures: list[BaseException] = []

    @property
    def script(self) -> Script:
        """The current script. Setting it starts the new script from its first step."""
        return self._script

    @script.setter
    def script(self, script: Script) -> None:
        self._script = script
        self._used = 0

    async def next_step(self, body: Json) -> Step | Future[Step]:
        """Return the step that answers a request. Raises ApiError if the script has none."""
        step = self._advance()
        if isinstance(step, Step):
            return step
        return await asyncio.to_thread(self._call_responder, step, body)

    def raise_script_failure(self) -> None:
        """Raise the script's first exception. The client saw only an HTTP error."""
        if self._script_failures:
            raise self._script_failures[0]

    def _advance(self) -> Step | Responder:
        if callable(self._script):
            return self._script
        if self._used == len(self._script):
            raise ApiError(f"The stand-in's script has run out: it has {self._used} step(s)")
        self._used += 1
        return self._script[self._used - 1]

    def _call_responder(self, responder: Responder, body: Json) -> Step | Future[Step]:
        try:
            step = responder(body)
            if not isinstance(step, Step | Future):
                raise TypeError(f"A script must return a step, not {step!r}")
        except BaseException as failure:  # pytest's failures are not Exceptions
            self._script_failures.append(failure)
            raise ApiError(f"The stand-in's script raised {failure!r}") from failure
        return step
