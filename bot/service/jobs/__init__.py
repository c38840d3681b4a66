"""The kinds of job that a run can do: one table, and a file for each kind."""

from bot.service.jobs.accept import Accept
from bot.service.jobs.backport import Backport
from bot.service.jobs.claim import NameClaim
from bot.service.jobs.finish import Finish, WriteTest
from bot.service.jobs.fix import Fix
from bot.service.jobs.job import Job
from bot.service.jobs.prove import Prove
from bot.service.jobs.prove_other import ProveOther
from bot.service.jobs.repair import Repair
from bot.service.jobs.reproduce import Reproduce
from bot.service.jobs.revise import Revise
from bot.service.jobs.update import Update
from bot.store import JobKind, Run

JOBS: dict[JobKind, Job] = {
    job.kind: job
    for job in (
        Fix(),
        Reproduce(),
        Revise(),
        Repair(),
        Update(),
        Prove(),
        NameClaim(),
        Accept(),
        ProveOther(),
        WriteTest(),
        Finish(),
        Backport(),
    )
}


def job_of(run: Run) -> Job:
    return JOBS[run.job_kind]
