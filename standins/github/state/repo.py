"""A whole repository: its issue tracker, with pull requests, checks and the App's webhooks."""

from __future__ import annotations

from dataclasses import dataclass, field

from standins.github.state.app import AppHost, Event, Installation, allows
from standins.github.state.checks import Checks
from standins.github.state.git import ZERO, Files
from standins.github.state.issue import Issue, IssueTracker, check_text
from standins.github.state.pull import Pull, pulls_of
from standins.github.state.push import Push


@dataclass(eq=False, repr=False)
class Repo(IssueTracker):
    world: AppHost
    hosted: list[Repo] = field(kw_only=True)  # all of this GitHub's repositories
    pushes: list[Push] = field(default_factory=list)
    _known_branches: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.checks = Checks(self, self.pushes)

    @property
    def issues(self) -> list[Issue]:
        return [issue for issue in list(self.numbered.values()) if not isinstance(issue, Pull)]

    @property
    def pulls(self) -> list[Pull]:
        return pulls_of(self)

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
        if any(repo.full_name.casefold() == self.full_name.casefold() for repo in self.hosted):
            raise ValueError(f"{self.full_name} already exists.")
        self.git.create(self.default_branch)
        if self.parent:
            self.git.run("fetch", str(self.parent.git_dir), "refs/heads/*:refs/heads/*")
        elif files:
            tree = self.git.write_files(None, files)
            sha = self.git.write_commit(tree, [], "Initial commit", self.identity(self.owner))
            self.git.set_ref(f"refs/heads/{self.default_branch}", sha)
        self._known_branches = self.branches
        self.hosted.append(self)

    def fork(self, owner: str) -> Repo:
        with self.world.acting(owner):
            fork = Repo(
                self.world,
                owner,
                self.name,
                self.default_branch,
                self.private,
                self,
                hosted=self.hosted,
            )
            fork.initialise({})
            return fork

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

    def notice_pushes(self, by: str) -> None:
        with self.world.acting(by):
            old = self._known_branches
            self._known_branches = new = self.branches
            for branch in sorted(old.keys() | new.keys()):
                before, after = old.get(branch, ZERO), new.get(branch, ZERO)
                if before != after:
                    self._handle_push(Push.of(self, branch, before, after, by))

    def emit(self, name: str, action: str | None, by: str, /, **parts: object) -> None:
        if installation := self.installed:
            self.world.announce(Event(name, action, by, installation, self, parts))

    def _handle_push(self, push: Push) -> None:
        self.pushes.append(push)
        self.pushed_at = self.world.now
        self.emit("push", None, push.by, push=push)
        for pull in [*self.pulls, *(self.parent.pulls if self.parent else ())]:
            pull.notice_push(self, push)
        if push.head and self.installed and allows(self.installed.permissions, "checks", "write"):
            self.checks.suite_of(self.world.slug, push.after).emit("requested", push.by)
