from dataclasses import dataclass

import pytest

import standins.claude
from bot.agent.budget import RunLimits
from bot.agent.models.claude import Claude, direct
from bot.domain import Outcome
from bot.git import Mirror, Remote
from bot.redaction import Redactor
from bot.run import RunServices, Source, run_task
from bot.store import RunContext
from sandbox.retry import RetryPolicy
from sandbox.unconfined import UnconfinedProvider
from tests import calc
from tests.repos import Repo

FAST_RETRY = RetryPolicy(first_wait=0.001, longest_wait=0.001)


@dataclass
class Played:
    outcome: Outcome
    requests: list
    mirror: Mirror

    @property
    def sent_to_model(self):
        """The blocks of text sent to the model after the opening message."""
        messages = self.requests[-1]["messages"][1:]
        blocks = (block for m in messages if m["role"] == "user" for block in m["content"])
        return [block.get("text") or block["content"] for block in blocks]

    @property
    def opening(self):
        return self.requests[0]["messages"][0]["content"][0]["text"]

    async def changes(self):
        work = self.outcome.work
        tree = await self.mirror.with_patch(work.base, work.whole)
        return {
            change.path: change.new and (change.new.mode, await self.mirror.read(tree, change.path))
            for change in await self.mirror.changes(work.base, tree)
        }


@pytest.fixture
def play(tmp_path, database, journal):
    """Run a task with a scripted model. This shows what the harness does, not what a model can."""

    async def play(
        script,
        *,
        files=None,
        task=calc.TASK,
        limits=None,
        provider=None,
        log=journal,
        retry=FAST_RETRY,
        fallback=None,
        stronger=None,
        **more_services,
    ):
        path = tmp_path / "repo"
        if not path.exists():
            wanted = calc.FILES | (files or {})
            Repo(path, {name: text for name, text in wanted.items() if text is not None})
        mirror = await Mirror.open(tmp_path / "mirror.git")
        base = await mirror.fetch(Remote(str(path)), "HEAD")
        with standins.claude.serve(script) as claude:
            endpoint = direct(claude.api_key, claude.url)
            model = Claude(endpoint, model="claude-sonnet-5-6", retry=retry)
            model.fallback = fallback and Claude(endpoint, model=fallback, retry=retry)
            provider = provider or UnconfinedProvider(tmp_path / "sandboxes")
            second = stronger and Claude(endpoint, model=stronger, retry=retry)
            services = RunServices(
                provider, model, limits or RunLimits(), stronger=second, **more_services
            )
            source = Source("calc", mirror, base, base)
            try:
                outcome = await run_task(
                    task, source, services, RunContext(database, log, Redactor())
                )
            finally:
                await model.close()
        played = Played(outcome, claude.requests, mirror)
        assert claude.refused == [], played.sent_to_model
        return played

    return play
