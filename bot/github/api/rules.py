"""The settings and rulesets that decide whether a branch can be pushed and merged."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

import structlog
from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from bot.domain import Frozen
from bot.github.api.repository import Repo
from bot.github.transport import GitHubError

_SIGNING_COMMITTER = "noreply@github.com"
_FORBID_CREATING = {"creation": "creating it is restricted"}
_FORBID_UPDATING = {
    "update": "updating it is restricted",
    "pull_request": "it may be changed only through a pull request",
}
_FORBID_MERGING = {"required_linear_history": "it may not have merge commits"}


class Rule(Frozen):
    type: str
    ruleset_id: int | None = None
    parameters: dict[str, Any] | None = None


class _Ruleset(Frozen):
    current_user_can_bypass: str | None = None


class _Features(Frozen):
    archived: bool = False
    has_pull_requests: bool = True


@dataclass(frozen=True)
class Rules:
    """The rules for one of our branches. Classic branch protection is not among them."""

    branch: str
    binding: tuple[Rule, ...]
    """The rules that GitHub says the App cannot bypass. An uncertain rule never stops a run."""
    needs_signatures: bool
    """Whether commits must be signed to be pushed to the branch or merged into its base."""
    unread: str = ""
    """Why the rules could not be read."""

    def has(self, kind: str) -> bool:
        return any(rule.type == kind for rule in self.binding)

    def obstacles(
        self, email: str, *, signed: bool, exists: bool, merges: bool = False
    ) -> list[str]:
        """Return a sentence for each rule that is sure to refuse a push by this author."""
        forbidding = _FORBID_UPDATING if exists else _FORBID_CREATING
        forbidding = forbidding | (_FORBID_MERGING if merges else {})
        committer = _SIGNING_COMMITTER if signed else email
        values = {
            "commit_author_email_pattern": ("the author's address", email),
            "committer_email_pattern": ("the committer's address", committer),
        }
        if not exists:
            values["branch_name_pattern"] = ("the name", self.branch)
        reasons = dict.fromkeys(self._reasons(forbidding, values))
        return [f"By a ruleset for `{self.branch}`, {reason}." for reason in reasons]

    def _reasons(
        self, forbidding: dict[str, str], values: dict[str, tuple[str, str]]
    ) -> Iterator[str]:
        for rule in self.binding:
            if rule.type in forbidding:
                yield forbidding[rule.type]
            elif rule.type in values and rule.parameters:
                subject, value = values[rule.type]
                if demand := _unmet_requirement(rule.parameters, value):
                    yield f"{subject} {demand}, and it is `{value}`"


async def read_rules(repo: Repo, branch: str, base: str) -> Rules:
    """Read the rules for a branch, which need not exist, and for its base.

    An older Enterprise Server, or a plan without rulesets, refuses the request: no rules apply.
    """
    try:
        own, of_base = await _branch_rules(repo, branch), await _branch_rules(repo, base)
    except GitHubError as error:
        if error.is_transient:
            raise
        structlog.get_logger().info("could not read the repository's rules", error=str(error))
        return Rules(branch, (), needs_signatures=False, unread=str(error))
    binds = {key: await _binds_app(repo, key) for key in {rule.ruleset_id for rule in own} if key}
    return Rules(
        branch,
        tuple(rule for rule in own if rule.ruleset_id and binds[rule.ruleset_id]),
        needs_signatures=any(rule.type == "required_signatures" for rule in (*own, *of_base)),
    )


async def closed_to_pull_requests(repo: Repo) -> list[str]:
    """Return a sentence for each setting that allows no pull request at all."""
    features = await repo.client.get(_Features, repo.path)
    settings = {
        "The repository is archived.": features.archived,
        "Pull requests are turned off.": not features.has_pull_requests,
    }
    return [sentence for sentence, applies in settings.items() if applies]


async def _branch_rules(repo: Repo, branch: str) -> list[Rule]:
    return await repo.client.get_all(Rule, f"{repo.path}/rules/branches/{quote(branch, safe='')}")


async def _binds_app(repo: Repo, ruleset: int) -> bool:
    try:
        found = await repo.client.get(_Ruleset, f"{repo.path}/rulesets/{ruleset}")
    except GitHubError as error:
        if error.is_transient:
            raise
        return False
    return found.current_user_can_bypass in ("never", "pull_requests_only")


def _unmet_requirement(parameters: dict[str, Any], value: str) -> str | None:
    pattern, negate = str(parameters.get("pattern", "")), bool(parameters.get("negate"))
    match parameters.get("operator"):
        case "starts_with":
            verb, matches = "start with", value.startswith(pattern)
        case "ends_with":
            verb, matches = "end with", value.endswith(pattern)
        case "contains":
            verb, matches = "contain", pattern in value
        case "regex" if (found := _search(pattern, value)) is not None:
            verb, matches = "match", found
        case _:
            return None
    return None if matches != negate else f"must {'not ' * negate}{verb} `{pattern}`"


def _search(pattern: str, value: str) -> bool | None:
    """Return whether the pattern is found, or None if it cannot be compiled here.

    pydantic's engine, like GitHub's RE2, takes linear time. `re` could hang on a usual pattern.
    """
    try:
        TypeAdapter(Annotated[str, Field(pattern=pattern)]).validate_python(value)
    except SchemaError:
        return None
    except ValidationError:
        return False
    return True
