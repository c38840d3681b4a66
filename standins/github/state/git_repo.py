"""The part of a repository that its issues, pushes and checks build on."""

import hashlib
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote

from standins.github.refusal import Json, Refusal
from standins.github.state.git import ZERO, Files, Git, Identity
from standins.github.state.ruleset import Ruleset
from standins.github.state.world import World

# Each role, highest first, and the older name that the permission endpoint gives for it.
ROLES = {"admin": "admin", "maintain": "write", "write": "write", "triage": "read", "read": "read"}
SIGNATURE = "-----BEGIN PGP SIGNATURE-----\n\nstand-in\n-----END PGP SIGNATURE-----"


@dataclass(eq=False, repr=False)
class GitRepo(ABC):
    """A repository's name, settings, roles and branches."""

    world: World
    owner: str
    name: str
    default_branch: str
    private: bool
    parent: Self | None = None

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
    verified: set[str] = field(default_factory=set)  # the commits that GitHub signed
    attachments: dict[str, bytes] = field(default_factory=dict)
    files: dict[int, tuple[str, bytes]] = field(default_factory=dict)  # other uploads, by id
    lfs: dict[str, bytes] = field(default_factory=dict)  # LFS objects, by id
    former_names: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.id = self.world.next_id()
        self.created_at = self.world.now
        self.git = Git(self.world.root / f"{self.id}.git")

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
        with self.world.lock:  # a push may be changing the files
            return self.git.refs("refs/heads/")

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

    def attach(self, content: bytes) -> str:
        """Upload an image, and return the link to put in a body."""
        name = str(uuid.uuid4())
        self.attachments[name] = content
        return f"{self.world.url}/user-attachments/assets/{name}"

    def attach_file(self, name: str, content: bytes, *, legacy: bool = False) -> str:
        """Upload a file that is no image, and return its link, if `legacy` in the older form."""
        self.files[id := self.world.next_id()] = name, content
        folder = self.html_url if legacy else f"{self.world.url}/user-attachments"
        return f"{folder}/files/{id}/{quote(name)}"

    def store_lfs(self, content: bytes) -> str:
        """Upload to LFS, and return the pointer to commit."""
        oid = hashlib.sha256(content).hexdigest()
        self.lfs[oid] = content
        spec = "https://git-lfs.github.com/spec/v1"
        return f"version {spec}\noid sha256:{oid}\nsize {len(content)}\n"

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

    def identity(self, login: str) -> Identity:
        email = f"{self.world.user(login).id}+{login}@users.noreply.github.com"
        return Identity(login, email, self.world.now)

    def signed_commit(self, tree: str, parents: Sequence[str], message: str, by: str) -> str:
        github = Identity("GitHub", "noreply@github.com", self.world.now)
        sha = self.git.write_commit(tree, parents, message, self.identity(by), github, SIGNATURE)
        self.verified.add(sha)
        return sha

    @abstractmethod
    def notice_pushes(self, by: str) -> None:
        """Emit the events for branches that moved. Call it after pushing straight to `git_dir`."""

    @abstractmethod
    def emit(self, name: str, action: str | None, by: str, /, **parts: object) -> None:
        """Announce an event in this repository, if the App is installed on it."""
