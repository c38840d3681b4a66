"""Fixtures that publish in this process. Proofs are stubbed: tests/end_to_end makes real ones."""

import itertools
from types import SimpleNamespace

import pytest

from bot.domain import Check, Outcome, Post, Proof, Revision, Task, Thread, Work
from bot.domain.events import MaintainerMessage, Proved
from bot.git import Entry
from bot.git.merge import merge
from bot.languages.detect import read_config
from bot.run import Source
from bot.service.active_run import ActiveRun
from bot.service.execute import open_run
from bot.service.publish.ci_hold import release
from bot.service.publish.pull_request import Publication
from bot.store import InboxItem, Run
from sandbox.retry import RetryPolicy
from tests.service.parts import open_site
from tests.world import git

WRITER = Post(author="maintainer", role="writer", text="It breaks.")


class Scene:
    def __init__(self, site):
        self.github, self.repo, self.context = site.github, site.repo, site.context
        self.verdict = "proved"
        self.repo.open_issue("maintainer", "It breaks", "Like so")
        self.proved = []
        """The base of each proof."""
        self.findings = []
        """The check, path and line of what the next proofs find."""
        self.during_proof = lambda: None
        self._ids = itertools.count()

    @property
    def pull(self):
        (pull,) = self.repo.pulls
        return pull

    def git(self, *args):
        return git(self.repo, *args)

    def commit(self, files, branch="main"):
        return self.repo.commit(branch, files, by="maintainer")

    def configure(self, text):
        self.commit({".github/reprobot.yml": text})

    def force_push(self, sha, branch="main"):
        self.repo.move(f"refs/heads/{branch}", self.repo.sha(sha), "maintainer")

    def branches_with(self, sha):
        return self.git("branch", "--format=%(refname:short)", "--contains", sha).split()

    async def begin(self, files=None, *, posts=(), purpose="issue", title="Fix it", **said):
        """Create a run that has made its change and is about to publish it."""
        context, repo, pull = self.context, self.repo, purpose != "issue" and self.pull
        task = Task(title="It breaks", body=WRITER, number=1, comments=() if pull else posts)
        if pull:
            merged = pull.base if purpose == "update" else None
            revision = Revision(threads=(Thread(id="t", posts=posts),), merge=merged)
            first = await context.journal_of("run0")
            task = first.events[0].task.model_copy(update={"revision": revision})
        run = Run(
            id=f"run{next(self._ids)}",
            repository_id=repo.id,
            installation=repo.installation.id,
            repository=repo.full_name,
            delivery="",
            issue=1,
            label="agent",
            job_kind=purpose,
            **({"pull": pull.number, "branch": pull.head} if pull else {}),
        )
        await context.create_run(run, task)
        active = await open_run(context, run)
        mirror, remote = await context.mirror_of(active.repo), await active.repo.remote()
        into = pull.base if pull else "main"
        trusted = await mirror.fetch(remote, "refs/heads/main")
        tip = await mirror.fetch(remote, f"refs/heads/{into}")
        base, head = await active.job.fetch(run, mirror, remote, into, tip)
        active.run = await context.store.runs.set_commits(run, base, head)

        merged = base if purpose == "update" else None
        start = (await merge(mirror, head, base)).tree if merged else head or base
        files = {"fix": f"{run.id}\n"} if files is None else files
        entries = {p: Entry("100644", await mirror.store(t.encode())) for p, t in files.items()}
        patch = await mirror.patch(head or base, await mirror.with_entries(start, entries))
        work = Work(base=head or base, test=b"", whole=patch, merged=merged)
        outcome = Outcome(
            kind="proved", title=title, summary="Why. " * 80, work=work if patch else None
        ).model_copy(update=said)
        source = Source("widgets", mirror, base, trusted, head)
        publication = Publication(active, source, into, await read_config(mirror, trusted))

        async def approve():
            reason = await publication.approval_needed(outcome)
            await active.journal.append(
                MaintainerMessage(key="approval", posts=(WRITER,), approval=reason)
            )

        return SimpleNamespace(
            active=active,
            outcome=outcome,
            publication=publication,
            check=publication.require_possible,
            approval=lambda: publication.approval_needed(outcome),
            approve=approve,
            publish=lambda: publication.publish(outcome),
        )

    async def publish(self, *args, **options):
        outcome, _ = await (await self.begin(*args, **options)).publish()
        return outcome

    async def release(self):
        """Send `/agent ci`, and return the answer."""
        store, key = self.context.store, f"cue{next(self._ids)}"
        repo = await self.context.repo_of(await store.runs.newest(id="run0"))
        item = InboxItem(
            id=key, repository_id=repo.id, kind="release", delivery="", issue=1, posts=[WRITER]
        )
        await release(self.context, repo, await store.pulls.newest(repository_id=repo.id), item)
        return self.pull.comments[-1].body

    async def prove(self, provider, source, run_context, commit, **_):
        checks = [Check.of(name, [(path, line, "")]) for name, path, line in self.findings]
        proof = Proof(verdict=self.verdict, checks=checks)
        self.proved.append(source.base)
        self.during_proof()
        await run_context.journal.append(
            Proved(base=source.base, tree=await source.mirror.tree(commit), proof=proof)
        )
        return proof


@pytest.fixture
def scene(database, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.github.client.NEW_TOKEN_SECONDS", 0)
    monkeypatch.setattr("bot.settings.Settings.retry", RetryPolicy(1, 0.001, 0.001))
    monkeypatch.setattr(ActiveRun, "services", SimpleNamespace(provider=None))
    with open_site(database, tmp_path) as site:
        scene = Scene(site)
        monkeypatch.setattr("bot.service.publish.push.prove_commit", scene.prove)
        yield scene
