"""Reports of the real runners, kept so that `make test` needs no compiler.

`RECORD_REPORTS=1 make test-runners` writes them again.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from bot.config import Suite
from bot.languages.base.results import TimeLimits
from bot.languages.runners import runners_for
from bot.redaction import Redactor
from bot.workspace import Recipe
from tests.proof.detected import results_of

LIMITS = TimeLimits(test=5)
_MACHINE_PATH = re.compile(rb"(?:(?<=\\t)|(?<![\w.~-]))/[\w./@+-]*?/(repo|src)/")


def adapter(runner, redact=None, **suite):
    [found] = runners_for(Recipe(suites=(Suite(runner=runner, **suite),)), redact or Redactor())
    return found


@dataclass(frozen=True)
class Recordings:
    runner: str
    folder: Path

    def report(self, name):
        return (self.folder / f"{name}.jsonl").read_bytes()

    def results(self, name):
        return adapter(self.runner).read(self.report(name))

    async def live(self, name, bench, change):
        kind = type(adapter(self.runner))
        with mock.patch.object(kind, "read", autospec=True, side_effect=kind.read) as read:
            results = await results_of(bench, change, limits=LIMITS)
        if os.environ.get("RECORD_REPORTS"):
            report = _MACHINE_PATH.sub(rb"/\1/", read.call_args.args[1])
            (self.folder / f"{name}.jsonl").write_bytes(report)
        return results
