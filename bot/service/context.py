"""The parts that the service works with."""

from dataclasses import dataclass
from pathlib import Path

from bot.github.app import App
from bot.github.models import Repository
from bot.github.repository import Repo
from bot.redaction import Redactor
from bot.run import Means
from bot.store import Database, Run, Runs


@dataclass(frozen=True)
class Context:
    app: App
    database: Database
    means: Means
    mirrors: Path
    redact: Redactor

    @property
    def runs(self) -> Runs:
        return Runs(self.database)

    async def repo_of(self, run: Run) -> Repo:
        repository = Repository(id=run.repository_id, full_name=run.repository)
        return await self.app.repo(run.installation, repository)
