"""Rules for which CI services a push starts. Each service treats skip markers differently."""

import re
from collections.abc import Collection

import yaml

from standins.github.state.git import Commit, Git

WORKFLOWS = ".github/workflows"
SKIP_CI = re.compile(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|\n\nskip-checks: ?true\Z", re.IGNORECASE
)
_COMMON_MARKER = re.compile(r"\[(skip ci|ci skip)\]")
_CIRCLECI_READS = 250
_CONFIGURED_BY = {
    ".circleci/config.yml": "CircleCI",
    "appveyor.yml": "AppVeyor",
    ".appveyor.yml": "AppVeyor",
    "azure-pipelines.yml": "Azure Pipelines",
    "vercel.json": "Vercel",
}


def started_by(git: Git, head: Commit, connected: Collection[str], *, is_new: bool) -> set[str]:
    """Return the CI that runs for this head of a pull request, once it has been reviewed.

    Every repository is taken to have a workflow on `push`, which is all that Actions skips
    besides `pull_request`. `connected` are the services that are set up with no file.
    """
    files = {entry.path: entry.sha for entry in git.entries(head.sha, recursive=True)}
    services = {*connected, *(name for path, name in _CONFIGURED_BY.items() if path in files)}
    read = {
        "CircleCI": head.message[:_CIRCLECI_READS],
        "AppVeyor": head.message.partition("\n")[0],
    }
    started = {name for name in services if not _COMMON_MARKER.search(read.get(name, ""))}
    if not SKIP_CI.search(head.message):
        started.add("push")
    unskippable = {"pull_request_target", "pull_request_review", "pull_request_review_comment"}
    if is_new:
        unskippable.add("create")
    for path, sha in files.items():
        if re.fullmatch(rf"{WORKFLOWS}/[^/]+\.ya?ml", path):
            events = yaml.load(git.blob(sha), yaml.BaseLoader)["on"]
            started |= unskippable.intersection([events] if isinstance(events, str) else events)
    return started
