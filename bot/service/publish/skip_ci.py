"""The marker in a commit's message that tells CI not to run, and the CI that ignores it."""

import re
from collections.abc import Iterable, Mapping

from bot.git import Mirror
from bot.github.api.checks import Checks
from bot.github.api.repository import Repo
from bot.github.transport import unless_refused
from bot.yamlfile import YamlError, load_yaml

MARKER = "[skip ci]"

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_PULL_EVENTS = ("pull_request_target", "pull_request_review", "pull_request_review_comment")
# Each service, with the files that configure it and the names of the checks that it reports.
_SERVICES = {
    "Azure Pipelines": (
        r"\.?azure-pipelines[^/]*\.ya?ml|\.vsts-ci\.yml|\.?azure[-/]?pipelines/.+\.ya?ml",
        r"azure pipelines.*",
    ),
    "Cloudflare Pages": (None, r"cloudflare pages.*"),
    "Jenkins": (r"Jenkinsfile", r"continuous-integration/jenkins/.*|jenkins"),
    "Netlify": (r"netlify\.toml", r"netlify/.*|deploy/netlify"),
    "Vercel": (r"vercel\.json", r"vercel(?: \W .*)?"),
}


def with_marker(message: str) -> str:
    """Put the marker at the end of the title, since some CI reads no further."""
    title, line_end, body = message.partition("\n")
    return f"{title} {MARKER}{line_end}{body}"


def is_marked(message: str) -> bool:
    return MARKER in message


def without_marker(message: str) -> str:
    """Remove the marker from the title, or from the last line, where older commits have it."""
    return message.replace(f" {MARKER}", "").replace(f"\n\n{MARKER}", "")


async def find_unheld_ci(
    repo: Repo, mirror: Mirror, commits: Iterable[str], *, new_branch: bool
) -> tuple[str, ...]:
    """Return the names of CI that ignores skip markers, from these commits' files and checks."""
    names: list[str] = []
    for commit in dict.fromkeys(commits):
        files = await mirror.files(commit)
        workflows = await mirror.texts(files, filter(_WORKFLOW.fullmatch, files))
        names += unheld_services(files, await _check_names(repo, commit))
        names += unheld_workflows(workflows, new_branch=new_branch)
    return tuple(dict.fromkeys(names))


def unheld_services(paths: Iterable[str], checks: Iterable[str]) -> list[str]:
    path_lines, check_lines = "\n".join(paths), "\n".join(checks)
    return [
        name
        for name, (file, check) in _SERVICES.items()
        if (file and re.search(rf"(?m)(?:^|/)(?:{file})$", path_lines))
        or re.search(rf"(?im)^(?:{check})$", check_lines)
    ]


def unheld_workflows(workflows: Mapping[str, str], *, new_branch: bool) -> list[str]:
    """List the workflows that ignore a skip marker. It stops only `push` and `pull_request`."""
    unskippable = ("create", *_PULL_EVENTS) if new_branch else _PULL_EVENTS
    return [
        f"the workflow {path.rpartition('/')[2]} (on {', '.join(events)})"
        for path, text in workflows.items()
        if (events := sorted(_events(text).intersection(unskippable)))
    ]


def _events(workflow: str) -> set[str]:
    """Return the events of a workflow or, if it cannot be parsed, all its words."""
    try:
        events = load_yaml(workflow)["on"]
        return {events} if isinstance(events, str) else set(events)
    except (YamlError, LookupError, TypeError):
        return set(re.findall(r"\w+", workflow))


async def _check_names(repo: Repo, commit: str) -> list[str]:
    with unless_refused("list a commit's checks"):
        return [check.name for check in await Checks(repo).of(commit)]
    return []
