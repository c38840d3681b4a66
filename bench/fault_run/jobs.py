"""The mix of jobs in a trial: how a maintainer asks for each, and what has to come of it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.fault_run import project
from standins.claude import Step
from standins.github import Issue, Repo


@dataclass(frozen=True)
class Job:
    ask: Callable[[Repo, int], Issue]
    """Asks for the job in this case, and returns the issue or pull request where that was done."""
    step: Callable[[int, int], Step] = project.step
    """Returns the model's reply, given the case and the turn."""
    outcome: str = "proved"
    opens_pull: bool = True


def _label(name: str) -> Callable[[Repo, int], Issue]:
    def ask(repo: Repo, case: int) -> Issue:
        issue = repo.open_issue("maintainer", project.title(case), project.BODY)
        issue.label(name, by="maintainer")
        return issue

    return ask


def _on_a_fork(files: dict[str, str], command: str) -> Callable[[Repo, int], Issue]:
    def ask(repo: Repo, case: int) -> Issue:
        author = f"contributor{case}"
        fork = repo.fork(author)
        fork.commit("sum", files, by=author, message=project.title(case))
        pull = repo.open_pull(author, "sum", project.title(case), project.BODY, fork=fork)
        pull.comment("maintainer", command)
        return pull

    return ask


def _backport(repo: Repo, case: int) -> Issue:
    """Merge a fix into a branch of its own, so that the other cases keep their bug."""
    for name in ("next", "stable"):
        repo.commit(f"{name}-{case}", {"VERSION": name}, by="maintainer")
    repo.commit(f"fix-{case}", project.FIX | project.TEST, by="maintainer")
    pull = repo.open_pull("maintainer", f"fix-{case}", project.title(case), base=f"next-{case}")
    pull.merge("maintainer")
    pull.comment("maintainer", f"/agent backport stable-{case}")
    return pull


_FIX = Job(_label("agent"))
_MIX = (
    *[_FIX] * 5,
    Job(_label("agent:reproduce"), project.step_without_fix, "reproduced", opens_pull=False),
    Job(_on_a_fork(project.FIX | project.TEST, "/agent prove"), opens_pull=False),
    Job(_on_a_fork(project.FIX, "/agent test"), project.step_without_fix),
    Job(_on_a_fork({"README.md": "Begun.\n"}, "/agent make it add")),
    Job(_backport),
)


def job_for(case: int) -> Job:
    """Return a fix for half of the cases, and then each of the other jobs in turn."""
    return _MIX[case % len(_MIX)]
