"""Simulated overloads in their usual streaming form: HTTP 200, then an `error` event."""

import random
from collections.abc import Callable
from typing import Literal, get_args

Moment = Literal["at_once", "after_the_start", "in_the_reply"]


class Overloads:
    """The choice of which streams fail. None does until `at_random` or `burst` is called."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.count = 0
        """The number of streams that have failed."""
        self._clock = clock
        self._rate = 0.0
        self._chance = random.Random(0)
        self._burst_ends = float("-inf")

    def at_random(self, rate: float, *, seed: int = 0) -> None:
        """Fail the fraction `rate` of streams from now on."""
        self._rate, self._chance = rate, random.Random(seed)

    def burst(self, seconds: float) -> None:
        """Fail every stream that starts within the next `seconds`."""
        self._burst_ends = self._clock() + seconds

    def draw(self) -> Moment | None:
        """Return the point at which the next stream fails, or None if it does not fail."""
        if self._chance.random() >= self._rate and self._clock() >= self._burst_ends:
            return None
        self.count += 1
        moment: Moment = self._chance.choice(get_args(Moment))
        return moment
