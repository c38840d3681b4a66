"""GitHub's internal errors on a push, which arrive in a 200 and mostly look like rejections."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class PushError:
    reason: str | None  # in the brackets of `[remote rejected]`; None if no ref is reported on
    detail: str = ""  # on the `remote:` lines


ERRORS = {
    "internal_error": PushError("Internal Server Error", "Internal Server Error"),
    "commit_refs": PushError("failure", "fatal error in commit_refs"),
    "workflow_timeout": PushError(
        "Unable to determine if workflow can be created or updated due to timeout; "
        "`workflows` scope may be required."
    ),
    "no_status": PushError(None, "Internal Server Error"),
}


@dataclass
class PushFault:
    errors: list[PushError]
    after_write: bool
    times: int | None
    chance: float
    hits: int = 0


class PushFaults:
    """The faults to inject into pushes. Pushes are handled one at a time, so it needs no lock."""

    def __init__(self) -> None:
        self._faults: list[PushFault] = []
        self._random = random.Random(0)

    def fail(
        self, *kinds: str, after_write: bool = False, times: int | None = 1, chance: float = 1
    ) -> PushFault:
        """Fail the next `times` pushes (None for no limit) with one of the named ERRORS, or any.

        With `after_write` the push still takes effect.
        """
        fault = PushFault([ERRORS[kind] for kind in kinds or ERRORS], after_write, times, chance)
        self._faults.append(fault)
        return fault

    def clear(self) -> None:
        self._faults.clear()

    def draw(self) -> tuple[PushError, bool] | None:
        """Return the error for this push, if any, and whether the push takes effect."""
        for fault in self._faults:
            if fault.hits != fault.times and self._random.random() < fault.chance:
                fault.hits += 1
                return self._random.choice(fault.errors), fault.after_write
        return None
