"""A repository: its roles, branches, issues and pull requests."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from standins.github.refusal import Json, Refusal, check_length
from standins.github.state.app import Event, Installation, allows
from standins.github.state.checks import Checks
from standins.github.state.git import ZERO, Files, Git, Identity
from standins.github.state.issue import Issue, Label, check_text
from standins.github.state.pull import Pull
from standins.github.state.push import Push
from standins.github.state.ruleset import Ruleset
from standins.github.state.world import World

# Each role, highest first, and the older name that the permission endpoint gives for it.
ROLES = {"admin": "admin", "maintain": "write", "write": "write", "triage": "read", "read": "read"}
SIGNATURE = "-----BEGIN PGP SIGNATURE-----\n\nstand-in\n-----END PGP SIGNATURE-----"


@dataclass(eq=False, repr=False)
class Repo:
    world: World
    owner: str
    name: str
    default_branch: str
    private: bool
    parent: Repo | None = None

    kilobytes: int = 0  # the size that the API reports, which GitHub updates only occasionally
    archived: bool = False
    has_issues: bool = True
    allow_drafts: bool = True
    has_pull_requests: bool = True
    require_signatures: bool = False  # by classic branch protection, which the App cannot read
    rulesets: list[Ruleset] = field(default_factory=list)
    plan_has_rulesets: bool = True  # a free plan has none for a private repository
    ci: set[str] = field(default_factory=set)  # CI services enabled without a config file
    protected: set[str] = field(default_factory=set)  # branches that the App may not push to
    object_lag: int = 0  # how many upcoming object lookups fail, as on a lagging replica
    push_refusals: list[str] = field(default_factory=list)  # reasons, for the App's next pushes

    roles: dict[str, str] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)  # by casefolded name
    numbered: dict[int, Issue] = field(default_factory=dict)
    pushes: list[Push] = field(default_factory=list)
    verified: set[str] = field(default_factory=set)  # the commits that GitHub signed
    attachments: dict[str, bytes] = field(default_factory=dict)
    lfs: dict[str, bytes] = field(default_factory=dict)  # LFS objects, by id
    former_names: set[str] = field(default_factory=set)
    _known_branches: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.id = self.world.next_id()
        self.created_at = self.world.now
        self.git = Git(self.world.root / f"{self.id}.git")
        self.checks = Checks(self)

    def __repr__(self) -> str:
        return f"Repo({self.full_name!r})"

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def git_dir(self) -> Path:
        return self.git.path

    @property
    def html_url(self) -> str:
        return f"{self.world.url}/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.html_url}.git"

    @property
    def branches(self) -> dict[str, str]:
        return self.git.refs("refs/heads/")

    @property
    def issues(self) -> list[Issue]:
        return [issue for issue in list(self.numbered.values()) if not isinstance(issue, Pull)]

    @property
    def pulls(self) -> list[Pull]:
        return [issue for issue in list(self.numbered.values()) if isinstance(issue, Pull)]

    @property
    def installed(self) -> Installation | None:
        return next((each for each in self.world.installations if self in each.repos), None)

    @property
    def installation(self) -> Installation:
        if self.installed is None:
            raise LookupError(f"The App is not installed on {self.full_name}.")
        return self.installed

    def initialise(self, files: Files) -> None:
        """Create the repository on disk. With no files and no parent it has no commit."""
        if any(repo.full_name.casefold() == self.full_name.casefold() for repo in self.world.repos):
            raise ValueError(f"{self.full_name} already exists.")
        self.git.create(self.default_branch)
        if self.parent:
            self.git.run("fetch", str(self.parent.git_dir), "refs/heads/*:refs/heads/*")
        elif files:
            tree = self.git.write_files(None, files)
            sha = self.git.write_commit(tree, [], "Initial commit", self.identity(self.owner))
            self.git.set_ref(f"refs/heads/{self.default_branch}", sha)
        self._known_branches = self.branches
        self.world.repos.append(self)

    def grant(self, login: str, role: str | None) -> None:
        """Give a user a role. None removes their access."""
        if role is not None and role not in ROLES:
            raise ValueError(f"{role!r} is no role. Choose from {list(ROLES)}.")
        self.world.user(login)
        self.roles[login.casefold()] = role or ""

    def role(self, login: str) -> str | None:
        """Return the user's role, if any. Anyone can read a public repository without one."""
        owns = login.casefold() == self.owner.casefold()
        return "admin" if owns else self.roles.get(login.casefold()) or None

    def add_ruleset(self, branches: str = "*", bypass: str = "never", **rules: Json | None) -> None:
        """Add a ruleset. Each extra keyword is a rule's type, with its parameters as the value."""
        self.rulesets.append(Ruleset(self.world.next_id(), rules, branches, bypass))

    def rename(self, name: str, by: str) -> None:
        with self.world.acting(by):
            changes = {"repository": {"name": {"from": self.name}}}
            self.former_names.add(self.full_name.casefold())
            self.name = name
            self.emit("repository", "renamed", by, changes=changes)

    def fork(self, owner: str) -> Repo:
        with self.world.acting(owner):
            fork = Repo(self.world, owner, self.name, self.default_branch, self.private, self)
            fork.initialise({})
            return fork

    def attach(self, content: bytes) -> str:
        """Upload an image, and return the link to put in a body."""
        name = str(uuid.uuid4())
        self.attachments[name] = content
        return f"{self.world.url}/user-attachments/assets/{name}"

    def store_lfs(self, content: bytes) -> str:
        """Upload to LFS, and return the pointer to commit."""
        oid = hashlib.sha256(content).hexdigest()
        self.lfs[oid] = content
        spec = "https://git-lfs.github.com/spec/v1"
        return f"version {spec}\noid sha256:{oid}\nsize {len(content)}\n"

    def ensure_label(self, name: str) -> Label:
        check_length("Label", "name", name, 50)
        with self.world.lock:
            return self.labels.setdefault(name.casefold(), Label(self, self.world.next_id(), name))

    def open_issue(
        self, author: str, title: str, body: str | None, labels: Sequence[str] = ()
    ) -> Issue:
        """Open an issue. As with a template, its labels count as the author's, whatever role."""
        with self.world.acting(author):
            check_text(title, body)
            number = len(self.numbered) + 1
            issue = Issue(repo=self, number=number, author=author, title=title, body=body or None)
            applied = {label.name: label for label in map(self.ensure_label, labels)}
            issue.labels = list(applied)
            self.numbered[number] = issue
            issue.emit("opened", author)
            for label in applied.values():
                issue.announce_label("labeled", label, author)
            return issue

    def open_pull(
        self,
        author: str,
        head: str,
        title: str,
        body: str | None = None,
        *,
        base: str | None = None,
        draft: bool = False,
        fork: Repo | None = None,
    ) -> Pull:
        with self.world.acting(author):
            check_text(title, body)
            pull = Pull(
                repo=self,
                number=len(self.numbered) + 1,
                author=author,
                title=title,
                body=body or None,
                head=head,
                head_repo=fork or self,
                base=base or self.default_branch,
                draft=draft,
            )
            pull.check_new()
            pull.refresh()
            self.numbered[pull.number] = pull
            pull.emit("opened", author)
            return pull

    def sha(self, ref: str) -> str:
        sha = self.git.resolve(ref)
        if sha is None:
            raise Refusal(422, f"No commit found for SHA: {ref}")
        return sha

    def read(self, path: str, ref: str | None = None) -> bytes:
        return self.git.blob(f"{ref or self.default_branch}:{path}")

    def commit(self, branch: str, files: Files, by: str, message: str = "Update files") -> str:
        """Push one commit. None deletes a file. A new branch starts from the default one."""
        with self.world.acting(by):
            branches = self.branches
            parent = branches.get(branch) or branches.get(self.default_branch)
            tree = self.git.write_files(parent, files)
            parents = [parent] if parent else []
            sha = self.git.write_commit(tree, parents, message, self.identity(by))
            self.move(f"refs/heads/{branch}", sha, by)
            return sha

    def delete_branch(self, branch: str, by: str) -> None:
        self.move(f"refs/heads/{branch}", ZERO, by)

    def move(self, ref: str, sha: str, by: str) -> None:
        with self.world.acting(by):
            self.git.set_ref(ref, sha)
            self.notice_pushes(by)

    def notice_pushes(self, by: str) -> None:
        """Emit the events for branches that moved. Call it after pushing straight to `git_dir`."""
        with self.world.acting(by):
            old = self._known_branches
            self._known_branches = new = self.branches
            for branch in sorted(old.keys() | new.keys()):
                before, after = old.get(branch, ZERO), new.get(branch, ZERO)
                if before != after:
                    self._handle_push(Push.of(self, branch, before, after, by))

    def identity(self, login: str) -> Identity:
        email = f"{self.world.user(login).id}+{login}@users.noreply.github.com"
        return Identity(login, email, self.world.now)

    def signed_commit(self, tree: str, parents: Sequence[str], message: str, by: str) -> str:
        github = Identity("GitHub", "noreply@github.com", self.world.now)
        sha = self.git.write_commit(tree, parents, message, self.identity(by), github, SIGNATURE)
        self.verified.add(sha)
        return sha

    def emit(self, name: str, action: str | None, by: str, /, **parts: object) -> None:
        if installation := self.installed:
            self.world.announce(Event(name, action, by, installation, self, parts))

    def _handle_push(self, push: Push) -> None:
        self.pushes.append(push)
        self.emit("push", None, push.by, push=push)
        for pull in [*self.pulls, *(self.parent.pulls if self.parent else ())]:
            pull.notice_push(self, push)
        if push.head and self.installed and allows(self.installed.permissions, "checks", "write"):
            self.checks.suite_of(self.world.slug, push.after).emit("requested", push.by)
