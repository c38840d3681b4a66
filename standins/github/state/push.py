"""Which of the App's pushes GitHub refuses, and which pushes start CI."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from standins.github.state.app import allows
from standins.github.state.git import ZERO, Commit, Git

if TYPE_CHECKING:
    from standins.github.state.repo import Repo

WORKFLOWS = ".github/workflows"
MAX_REF_BYTES = 255
SKIP_CI = re.compile(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|\n\nskip-checks: ?true\Z", re.IGNORECASE
)


@dataclass(frozen=True)
class Push:
    branch: str
    before: str
    after: str
    by: str
    forced: bool
    head: Commit | None  # None when the branch was deleted

    @classmethod
    def of(cls, git: Git, branch: str, before: str, after: str, by: str) -> Push:
        forced = ZERO not in (before, after) and git.merge_base(before, after) != before
        return cls(branch, before, after, by, forced, None if after == ZERO else git.commit(after))

    @property
    def starts_ci(self) -> bool:
        """Whether `push` and `pull_request` workflows would run for it."""
        return self.head is not None and not SKIP_CI.search(self.head.message)


@dataclass(frozen=True)
class Objection:
    reason: str  # in the brackets of git's `[remote rejected]` line
    detail: str = ""  # on its `remote:` lines


def objection(
    repo: Repo, permissions: Mapping[str, str], ref: str, old: str, new: str
) -> Objection | None:
    """Why the App may not move `ref`. The new commits must already be in the repository."""
    if repo.push_refusals:
        return Objection(repo.push_refusals.pop(0))
    if len(ref.encode()) > MAX_REF_BYTES:
        detail = f"error: GH005: Sorry, refs longer than {MAX_REF_BYTES} bytes are not allowed."
        return Objection("pre-receive hook declined", detail)
    if ref.removeprefix("refs/heads/") in repo.protected:
        return _rule_violation(ref, "Changes must be made through a pull request.")
    if new == ZERO:
        return None
    if not allows(permissions, "workflows", "write") and (path := _workflow(repo, old, new)):
        return Objection(
            f"refusing to allow a GitHub App to create or update workflow `{path}` "
            "without `workflows` permission"
        )
    if repo.require_signatures and not repo.verified.issuperset(_new_commits(repo, new)):
        return _rule_violation(ref, "Commits must have verified signatures.")
    return None


def _rule_violation(ref: str, rule: str) -> Objection:
    detail = f"error: GH013: Repository rule violations found for {ref}.\n\n- {rule}"
    return Objection("push declined due to repository rule violations", detail)


def _new_commits(repo: Repo, tip: str) -> list[str]:
    return repo.git.text("rev-list", tip, "--not", "--all").split()


def _workflow(repo: Repo, old: str, new: str) -> str | None:
    """A workflow that the push changes, or seems to."""
    # With -c a merge answers only for what it has from neither parent.
    options = ("-c", "--full-history", "--format=", "--name-only", "-z")
    touched = repo.git.text("log", *options, new, "--not", "--all", "--", WORKFLOWS)
    paths = touched.replace("\n", "\0").split("\0")
    return next(filter(None, paths), None) or (_stale_workflow(repo, new) if old == ZERO else None)


def _stale_workflow(repo: Repo, new: str) -> str | None:
    """A new branch seems to change workflows if no branch has them as it does any longer."""
    branches = repo.branches
    default = branches.pop(repo.default_branch, None)
    if default is None:
        return None

    def difference(tip: str) -> str:
        return repo.git.text("diff-tree", "-r", "--name-only", "-z", tip, new, "--", WORKFLOWS)

    paths = difference(default)
    return paths.split("\0")[0] if paths and all(map(difference, branches.values())) else None
