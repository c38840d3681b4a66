"""Overloads as they usually reach a stream: HTTP 200, and then an `error` event."""

import random
from collections.abc import Callable
from typing import Literal, get_args

Moment = Literal["at_once", "after_the_start", "in_the_reply"]


class Overloads:
    """Chooses the streams that fail. None does until `at_random` or `burst` is called."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.count = 0
        """How many streams have failed."""
        self._clock = clock
        self._rate = 0.0
        self._chance = random.Random(0)
        self._burst_ends = float("-inf")

    def at_random(self, rate: float, *, seed: int = 0) -> None:
        """Fail that share of the streams from now on."""
        self._rate, self._chance = rate, random.Random(seed)

    def burst(self, seconds: float) -> None:
        """Fail every stream that begins within that many seconds from now."""
        self._burst_ends = self._clock() + seconds

    def draw(self) -> Moment | None:
        """Return when the next stream fails, or None if it does not."""
        if self._chance.random() >= self._rate and self._clock() >= self._burst_ends:
            return None
        self.count += 1
        moment: Moment = self._chance.choice(get_args(Moment))
        return moment
