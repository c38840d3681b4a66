"""Fault injection for API and git requests.

A fault applies to requests whose method and path match its glob patterns: the next `times` of them
(None for no limit), each with probability `chance`. The first fault that applies is used.
"""

import math
import random
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from http import HTTPStatus
from typing import TypedDict, Unpack

from standins.github.refusal import Refusal
from standins.github.stale import StaleReads


class HowOften(TypedDict, total=False):
    times: int | None
    chance: float


@dataclass
class Fault:
    method: str
    path: str
    refusal: Callable[[], Refusal] | None = None
    delay: float = 0
    after_write: bool = False
    times: int | None = 1
    chance: float = 1
    hits: int = 0
    until: float = math.inf  # by time.monotonic()

    def end(self) -> None:
        self.until = 0

    def matches(self, method: str, path: str) -> bool:
        spent = self.times is not None and self.hits >= self.times
        spent = spent or time.monotonic() >= self.until
        return not spent and fnmatchcase(method, self.method) and fnmatchcase(path, self.path)


@dataclass
class TokenLag:
    seconds: float
    statuses: Sequence[int]
    chance: float
    random: random.Random
    hits: int = 0  # requests that were refused
    _tokens: dict[str, tuple[int, float]] = field(default_factory=dict)

    def draw(self, token: str, possible: Collection[int]) -> int | None:
        """Return the status with which to refuse this use of a token, if any."""
        now = time.monotonic()
        if token not in self._tokens:
            seconds = self.seconds if self.random.random() < self.chance else 0
            self._tokens[token] = self.random.choice(self.statuses), now + seconds
        status, until = self._tokens[token]
        if now >= until or status not in possible:
            return None
        self.hits += 1
        return status


def primary_limit(reset: float, status: int = 403) -> Refusal:
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(math.ceil(reset))}
    return Refusal(status, "API rate limit exceeded for installation.", headers=headers)


class Faults:
    def __init__(self) -> None:
        self._faults: list[Fault] = []
        self._random = random.Random(0)
        self._lock = threading.Lock()
        self.lag: TokenLag | None = None
        self.stale: StaleReads | None = None

    def outage(self, seconds: float = math.inf) -> Fault:
        """Answer 503 to all requests, git too, for `seconds` or until `end`. Webhooks continue."""
        fault = Fault("*", "*", lambda: Refusal(503, "Service Unavailable"), times=None)
        fault.until = time.monotonic() + seconds
        with self._lock:
            self._faults.insert(0, fault)
        return fault

    def token_lag(
        self, seconds: float, statuses: Sequence[int] = (401, 403, 404), *, chance: float = 1
    ) -> TokenLag:
        """Reject each token, with one of `statuses`, for `seconds` after its next use.

        It applies to REST, GraphQL, git and LFS alike. `chance` is drawn once for each token.
        """
        self.lag = TokenLag(seconds, statuses, chance, self._random)
        return self.lag

    def stale_reads(self, seconds: float, *, chance: float = 1) -> StaleReads:
        """Hide each webhook event's change from REST reads for `seconds`.

        It applies to labels, closing, comments, reviews, check runs and statuses. `chance` is per
        event.
        """
        self.stale = StaleReads(seconds, chance, self._random)
        return self.stale

    def fail(
        self,
        method: str,
        path: str,
        status: int,
        *,
        after_write: bool = False,
        **often: Unpack[HowOften],
    ) -> Fault:
        """Fail matching requests with `status`. With `after_write` they still take effect."""

        def refusal() -> Refusal:
            return Refusal(status, HTTPStatus(status).phrase)

        return self._add(Fault(method, path, refusal, after_write=after_write, **often))

    def secondary_limit(
        self,
        method: str,
        path: str,
        *,
        status: int = 403,
        retry_after: int | None = None,
        **often: Unpack[HowOften],
    ) -> Fault:
        message = "You have exceeded a secondary rate limit. Please wait before you try again."
        headers = {} if retry_after is None else {"retry-after": str(retry_after)}
        return self._add(
            Fault(method, path, lambda: Refusal(status, message, (), headers), **often)
        )

    def primary_limit(
        self,
        method: str,
        path: str,
        *,
        status: int = 403,
        reset_in: float = 1,
        **often: Unpack[HowOften],
    ) -> Fault:
        def refusal() -> Refusal:
            return primary_limit(time.time() + reset_in, status)

        return self._add(Fault(method, path, refusal, **often))

    def delay(
        self,
        method: str,
        path: str,
        seconds: float,
        *,
        after_write: bool = False,
        **often: Unpack[HowOften],
    ) -> Fault:
        """Delay matching responses. With `after_write` the request takes effect first."""
        return self._add(Fault(method, path, None, seconds, after_write, **often))

    def seed(self, seed: int) -> None:
        self._random.seed(seed)

    def clear(self) -> None:
        with self._lock:
            self._faults.clear()
            self.lag = self.stale = None

    def draw(self, method: str, path: str) -> Fault | None:
        with self._lock:
            for fault in self._faults:
                if fault.matches(method, path) and self._random.random() < fault.chance:
                    fault.hits += 1
                    return fault
            return None

    def _add(self, fault: Fault) -> Fault:
        with self._lock:
            self._faults.append(fault)
        return fault
