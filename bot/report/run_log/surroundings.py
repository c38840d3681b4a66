"""What a served page shows beyond the run's journal: its pull request's runs, and its commands."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, get_args

from bot.domain import Verdict
from bot.domain.running import RunningCommand


class PullRun(NamedTuple):
    """One of a pull request's runs."""

    id: str
    key: str
    job: str
    """What it was started for, in words."""
    state: str
    at: datetime
    head: str | None
    """The branch's head when it began."""


@dataclass(frozen=True)
class Surroundings:
    state: str = ""
    """The run's public state."""
    is_running: bool = False
    commands: tuple[RunningCommand, ...] = ()
    runs: tuple[PullRun, ...] = ()
    """All the runs of the run's pull request, oldest first."""

    @property
    def version(self) -> str:
        """A fingerprint, by which a page asks whether any of this has changed."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    def after(self, run_id: str) -> tuple[PullRun, ...]:
        ids = [run.id for run in self.runs]
        return self.runs[ids.index(run_id) + 1 :] if run_id in ids else ()

    def successor(self, run_id: str, head: str | None) -> PullRun | None:
        """Return the newest run that outdates one that ended at commit `head`.

        A run does so by giving a verdict, or by finding the branch at another commit.
        """
        later = self.after(run_id)[::-1]
        judged = next((run for run in later if run.state in get_args(Verdict)), None)
        return judged or next((r for r in later if head and r.head not in (None, head)), None)
