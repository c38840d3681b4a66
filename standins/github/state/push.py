"""Pushes: the rules by which GitHub rejects the App's, and the CI that each one starts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from standins.github.state import ci
from standins.github.state.app import allows
from standins.github.state.ci import WORKFLOWS
from standins.github.state.git import ZERO, Commit
from standins.github.state.git_repo import GitRepo
from standins.github.state.ruleset import pattern_violation

MAX_REF_BYTES = 255
_NO_UPDATES = {
    "update": "Cannot update this protected ref.",
    "pull_request": "Changes must be made through a pull request.",
}
_PATTERNS = {
    "commit_message_pattern": ("Commit message", "%B"),
    "commit_author_email_pattern": ("Commit author email", "%ae"),
    "committer_email_pattern": ("Committer email", "%ce"),
}


@dataclass(frozen=True)
class Push:
    branch: str
    before: str
    after: str
    by: str
    forced: bool
    head: Commit | None  # None when the branch was deleted
    repo: GitRepo = field(repr=False)

    @classmethod
    def of(cls, repo: GitRepo, branch: str, before: str, after: str, by: str) -> Push:
        head = None if after == ZERO else repo.git.commit(after)
        return cls(branch, before, after, by, _is_forced(repo, before, after), head, repo)

    @property
    def started(self) -> set[str]:
        """The CI services and workflow events that this push would trigger."""
        if self.head is None:
            return set()
        return ci.started_by(self.repo.git, self.head, self.repo.ci, is_new=self.before == ZERO)

    @property
    def starts_ci(self) -> bool:
        return bool(self.started)


@dataclass(frozen=True)
class PushRejection:
    reason: str  # in the brackets of git's `[remote rejected]` line
    detail: str = ""  # on its `remote:` lines
    needs_workflows: bool = False  # whether the App lacks that permission


def push_rejection(
    repo: GitRepo, permissions: Mapping[str, str], ref: str, old: str, new: str
) -> PushRejection | None:
    """Return why the App may not move `ref`, or None. The new commits must already be stored."""
    if repo.push_refusals:
        return PushRejection(repo.push_refusals.pop(0))
    if len(ref.encode()) > MAX_REF_BYTES:
        detail = f"error: GH005: Sorry, refs longer than {MAX_REF_BYTES} bytes are not allowed."
        return PushRejection("pre-receive hook declined", detail)
    if ref.removeprefix("refs/heads/") in repo.protected:
        return _rule_violation(ref, "Changes must be made through a pull request.")
    if new == ZERO:
        return None
    if not allows(permissions, "workflows", "write") and (
        path := _changed_workflow(repo, old, new)
    ):
        return PushRejection(
            f"refusing to allow a GitHub App to create or update workflow `{path}` "
            "without `workflows` permission",
            needs_workflows=True,
        )
    if repo.require_signatures and not repo.verified.issuperset(_new_commits(repo, new)):
        return _rule_violation(ref, "Commits must have verified signatures.")
    broken = next(filter(None, _broken_rules(repo, ref.removeprefix("refs/heads/"), old, new)), "")
    return _rule_violation(ref, broken) if broken else None


def _broken_rules(repo: GitRepo, branch: str, old: str, new: str) -> Iterator[str | None]:
    rulesets = [ruleset for ruleset in repo.rulesets if ruleset.binds_app(branch)]
    for kind, parameters in (rule for ruleset in rulesets for rule in ruleset.rules.items()):
        commits = _new_commits(repo, new)
        match kind:
            case "creation" if old == ZERO:
                yield "Cannot create ref due to creations being restricted."
            case "update" | "pull_request" if old != ZERO:
                yield _NO_UPDATES[kind]
            case "non_fast_forward" if _is_forced(repo, old, new):
                yield "Cannot force-push to this branch"
            case "required_signatures" if not repo.verified.issuperset(commits):
                yield "Commits must have verified signatures."
            case "required_linear_history" if any(repo.git.commit(c).parents[1:] for c in commits):
                yield "This branch must not contain merge commits."
            case "branch_name_pattern" if parameters and old == ZERO:
                yield pattern_violation("Branch name", branch, parameters)
            case _ if parameters and kind in _PATTERNS:
                subject, part = _PATTERNS[kind]
                for commit in commits:
                    value = repo.git.text("log", "-1", f"--format={part}", commit)
                    yield pattern_violation(subject, value, parameters)


def _is_forced(repo: GitRepo, old: str, new: str) -> bool:
    return ZERO not in (old, new) and repo.git.merge_base(old, new) != old


def _rule_violation(ref: str, rule: str) -> PushRejection:
    detail = f"error: GH013: Repository rule violations found for {ref}.\n\n- {rule}"
    return PushRejection("push declined due to repository rule violations", detail)


def _new_commits(repo: GitRepo, tip: str) -> list[str]:
    return repo.git.text("rev-list", tip, "--not", "--all").split()


def _changed_workflow(repo: GitRepo, old: str, new: str) -> str | None:
    """Return the path of a workflow file that the push changes or seems to change, if any."""
    # With -c, a merge lists only the files that differ from all of its parents.
    options = ("-c", "--full-history", "--format=", "--name-only", "-z")
    touched = repo.git.text("log", *options, new, "--not", "--all", "--", WORKFLOWS)
    paths = touched.replace("\n", "\0").split("\0")
    return next(filter(None, paths), None) or (_stale_workflow(repo, new) if old == ZERO else None)


def _stale_workflow(repo: GitRepo, new: str) -> str | None:
    """Return a workflow that a new branch seems to change, if no branch has the same workflows."""
    branches = repo.branches
    default = branches.pop(repo.default_branch, None)
    if default is None:
        return None

    def difference(tip: str) -> str:
        return repo.git.text("diff-tree", "-r", "--name-only", "-z", tip, new, "--", WORKFLOWS)

    paths = difference(default)
    return paths.split("\0")[0] if paths and all(map(difference, branches.values())) else None
