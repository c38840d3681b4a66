"""Checks that read one repository in the three ways that a run does: REST, GraphQL and git."""

import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from bot.config import PATHS, Config, parse_config
from bot.doctor.checkup import Diagnosis
from bot.doctor.unasked import diagnose_unasked
from bot.domain import Post, Task
from bot.errors import ConfigError
from bot.git import Mirror
from bot.git.remote import fetch_commit
from bot.github.api.checks import Checks
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.api.rules import closed_to_pull_requests, read_rules
from bot.github.models import Issue, PullRequest, Repository, User
from bot.github.reading.edits import outsider_edited
from bot.github.transport import GitHubError
from bot.report.figures import count
from bot.report.wording import ENDINGS
from bot.run.branch import BranchNameTaken, branch_for, folders_of
from bot.settings import Settings

_FETCH_UP_TO_KB = 50_000
_EMPTY, _TURNED_OFF = 409, 410
_SAMPLE = Task(title="Example", body=Post(author="", role="writer", text=""), number=1)
_RULE_WARNINGS = {
    "commit_message_pattern": "A push is refused if the model's title does not match a pattern.",
    "non_fast_forward": "Force pushes are blocked, so releasing CI leaves a skip marker behind.",
}
_NAME_QUERY = """
query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { nameWithOwner } }
"""


def choose_repository(repositories: Sequence[Repository]) -> Repository:
    """Choose the best repository to check, preferring a private one with open issues.

    A private one shows that the token works, and one with issues has more to read.
    """
    return min(
        repositories,
        key=lambda r: (not r.size, r.archived, not r.private, not r.open_issues_count, r.size),
    )


class RepositoryReadCheck:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._name = f"{repo.owner}/{repo.name}"
        self._issue: Issue | None = None
        self._pull: PullRequest | None = None
        self._last_config = Config()

    async def rest(self) -> Diagnosis:
        repo = self._repo
        details = await repo.details()
        await repo.file(PATHS[0])
        listed = TypeAdapter(list[Issue]).validate_python(await self._newest("issues"))
        pulls = TypeAdapter(list[PullRequest]).validate_python(await self._newest("pulls"))
        self._issue = next((each for each in listed if not each.pull_request), None)
        self._pull = next(iter(pulls), None)
        people = (each.user for each in listed if not each.user.is_bot)
        await repo.role(next(people, User(login=repo.owner)))
        read = ["files", "lists of issues and pull requests", "collaborators"]
        if head := await self._head(details.default_branch):
            await Checks(repo).of(head)
            read.append("CI results")
        if self._issue:
            await repo.events(self._issue.number)
            read.append(f"events of #{self._issue.number}")
        if self._pull:
            await Pulls(repo).reviews(self._pull.number)
            await Pulls(repo).review_comments(self._pull.number)
            read.append(f"reviews of #{self._pull.number}")
        return Diagnosis("passed", f"Read from {self._name}: {', '.join(read)}.")

    async def graphql(self) -> Diagnosis:
        """Try a run's own GraphQL queries, if there is an issue or a pull request to query."""
        repo, read = self._repo, ["its name"]
        data = await repo.client.graphql(_NAME_QUERY, owner=repo.owner, name=repo.name)
        if (name := data["repository"]["nameWithOwner"]) != self._name:
            raise GitHubError(f"Asked about {self._name}, GraphQL answered about {name}.")
        if self._issue:
            await outsider_edited(repo, self._issue.number, datetime.now(UTC))
            read.append(f"edits of #{self._issue.number}")
        if self._pull:
            await Pulls(repo).resolved_threads(self._pull.number)
            read.append(f"threads of #{self._pull.number}")
        return Diagnosis("passed", f"Read from {self._name}: {', '.join(read)}.")

    async def git(self) -> Diagnosis:
        details, remote = await self._repo.details(), await self._repo.remote()
        with tempfile.TemporaryDirectory(prefix="reprobot-doctor-") as folder:
            mirror = await Mirror.open(Path(folder))
            branches = await mirror.branches(remote, "")
            done = f"Listed {count(len(branches), 'branch', 'branches')} of {remote.url}"
            if (head := branches.get(details.default_branch)) and details.size < _FETCH_UP_TO_KB:
                await fetch_commit(mirror.git, remote, head, "refs/doctor")
                done += f" and fetched {details.default_branch}"
        return Diagnosis("passed", f"{done}. Pushing is not tried.")

    async def rules(self) -> Diagnosis:
        """Check the config and rulesets as a run does before it spends, for a sample branch."""
        repo, remedy = self._repo, ENDINGS["repository_rules"].remedy
        try:
            config = self._last_config = await self._config()
            folders = [name for name in folders_of(config.branch_prefix) if await self._head(name)]
            branch = branch_for(_SAMPLE, folders, config.branch_prefix)
        except (ConfigError, BranchNameTaken) as error:
            return Diagnosis(
                "failed",
                f"{self._name}: {error}",
                "Correct that: until then, every run there fails.",
            )
        rules = await read_rules(repo, branch, (await repo.details()).default_branch)
        signed, email = config.signed_commits or rules.needs_signatures, repo.author.email
        obstacles = await closed_to_pull_requests(repo)
        if obstacles := obstacles + rules.obstacles(email, signed=signed, exists=False):
            return Diagnosis("failed", f"{self._name}: {' '.join(obstacles)}", remedy)
        later = rules.obstacles(email, signed=signed, exists=True, merges=True)
        if later := later + [text for kind, text in _RULE_WARNINGS.items() if rules.has(kind)]:
            return Diagnosis("warning", f"{self._name}: {' '.join(later)}", remedy)
        if rules.unread:
            return Diagnosis("inconclusive", f"Runs go ahead without the rules. {rules.unread}")
        signing = " Commits will be signed." if signed else ""
        return Diagnosis("passed", f"No ruleset of {self._name} forbids {branch}.{signing}")

    def unasked_runs(self, settings: Settings) -> Diagnosis | None:
        """Check the runs that the config starts by itself, once `rules` has read it."""
        return diagnose_unasked(self._last_config, settings, self._name)

    async def _config(self) -> Config:
        for path in PATHS:
            if (data := await self._repo.file(path)) is not None:
                return parse_config(data, path)
        return Config()

    async def _newest(self, kind: str) -> object:
        path, query = f"{self._repo.path}/{kind}", {"state": "all", "per_page": 10}
        try:
            return (await self._repo.client.request("GET", path, params=query)).json()
        except GitHubError as error:
            if error.status == _TURNED_OFF:
                return []
            raise

    async def _head(self, branch: str) -> str | None:
        try:
            return await self._repo.branch_head(branch)
        except GitHubError as error:
            if error.status == _EMPTY:
                return None
            raise
