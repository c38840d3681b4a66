"""Checks of one repository's config, recipe and suite, prepared as for a run but with no model."""

import secrets
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL

from bot.checks import Toolkit
from bot.config import PATHS, Config, parse_config
from bot.doctor import recipe as recipes
from bot.doctor.checkup import Checkup, Diagnosis, attempt
from bot.doctor.unasked import diagnose_unasked
from bot.domain.events import Event
from bot.git.process import Git
from bot.languages.base.results import Results
from bot.proof import BrokenBase, wording
from bot.recipes.candidates import Candidate, find_candidates
from bot.report.figures import count
from bot.run import Source
from bot.run.config_warnings import config_warnings
from bot.run.prepare import Prepared, prepared
from bot.settings import Settings
from bot.store import Database, Journal, RunContext
from bot.text import decode
from bot.workspace import Recipe
from sandbox import Provider

_SECONDS = 120
_SUITE_RUNS = 4
"""The most times that one proof usually runs the whole suite."""
_EDIT = f"Edit {PATHS[0]} and run this again; it need not be committed first."
_NO_RECIPE = f"{_EDIT} Otherwise a run pays a model to look for a recipe."


@dataclass(frozen=True)
class SuiteCounts:
    passed: int
    failed: int
    skipped: int
    unloadable: int
    seconds: float


class RepositoryChecks:
    _recipe: Recipe

    def __init__(self, checkup: Checkup, folder: Path, source: Source, minutes: float) -> None:
        self.yaml: str | None = None
        self.counts: SuiteCounts | None = None
        self._checkup = checkup
        self._folder = folder
        self._source = source
        self._minutes = minutes
        self._config, self._path = Config(), PATHS[0]
        self._is_set_up = False

    async def run(self, provider: Provider | None, watch: Callable[[Event], None]) -> None:
        checkup = self._checkup
        if not await checkup.run("repository.config", self._read_config(), _EDIT, _SECONDS):
            return checkup.skip("repository.recipe", after="repository.config")
        if not await checkup.run("repository.recipe", self._find_recipe(), _NO_RECIPE, _SECONDS):
            return checkup.skip("repository.setup", after="repository.recipe")
        await checkup.run("repository.linters", self._linters(), _EDIT, _SECONDS)
        if not provider:
            return checkup.skip("repository.setup", after="sandbox.start")
        self._minutes = min(self._minutes, self._config.budget.minutes or self._minutes)
        last = await attempt(self._prepare(provider, watch), _EDIT, self._minutes * 60)
        checkup.record("repository.tests" if self._is_set_up else "repository.setup", last)
        return None

    def check_unasked_runs(self, settings: Settings) -> None:
        """Say whether the operator allows the runs that the config starts, if it starts any."""
        if found := diagnose_unasked(self._config, settings, self._path):
            self._checkup.record("repository.unasked", found)

    async def _read_config(self) -> Diagnosis:
        mirror, head = self._source.mirror, self._source.base
        committed = {path: await mirror.read(head, path) for path in PATHS}
        working = await self._working_files()
        files = committed if working is None else working
        path = next((path for path, data in files.items() if data is not None), None)
        if path:
            self._config, self._path = parse_config(files[path] or b"", path), path
        warnings = await config_warnings(mirror, head, self._config)
        if _first_file_text(files) != _first_file_text(committed):
            used = f"the working tree's {path}" if path else "no config, as in the working tree"
            detail = f"Using {used}, which is not committed. All else is from HEAD, {head[:7]}."
            remedy = "Commit it: runs read the default branch."
            return Diagnosis("warning", "\n".join([detail, *warnings]), remedy)
        if warnings:
            return Diagnosis("warning", "\n".join(warnings), _EDIT)
        about = f"{path} is valid" if path else "There is no reprobot.yml, and none is needed"
        return Diagnosis("passed", f"{about}. HEAD is {head[:7]}.")

    async def _working_files(self) -> dict[str, bytes | None] | None:
        """Read the config files in the working tree. Return None for a bare repository."""
        top = await Git(self._folder).attempt("rev-parse", "--show-toplevel")
        if top.status:
            return None
        found = {path: Path(top.text, path) for path in PATHS}
        return {path: file.read_bytes() if file.is_file() else None for path, file in found.items()}

    async def _find_recipe(self) -> Diagnosis:
        first, *_ = await find_candidates(self._source.mirror, self._source.base, self._config)
        await self._note_recipe(first)
        recipe = first.recipe
        origin = recipes.origin(self._config, self._path)
        if any(suite.runner == "script" for suite in recipe.suites):
            detail = f"{origin} With no test suite, a script's exit code is the only proof."
            return Diagnosis("warning", detail, f"If there are tests, give `test` in {PATHS[0]}.")
        if untested := recipe.untested + recipe.untested_languages:
            detail = f"{origin} No suite runs the tests of {', '.join(untested)}."
            return Diagnosis(
                "warning", detail, f"List a suite for each under `test` in {PATHS[0]}."
            )
        return Diagnosis("passed", origin)

    async def _note_recipe(self, candidate: Candidate) -> None:
        text = await recipes.as_yaml(
            self._source.mirror, self._source.base, self._config, candidate
        )
        self._recipe, self.yaml = candidate.recipe, self._checkup.redact(text)

    async def _linters(self) -> Diagnosis:
        toolkit = await Toolkit.read(self._source.mirror, self._source.base, self._config)
        if names := [tool.name for tool in toolkit.tools]:
            return Diagnosis("passed", f"A change will be checked with {', '.join(names)}.")
        return Diagnosis("skipped", "None was found.", f"`checks` in {PATHS[0]} can name some.")

    async def _prepare(self, provider: Provider, watch: Callable[[Event], None]) -> Diagnosis:
        """Run set-up and the suite, with a temporary journal so that no test result is reused."""
        with tempfile.TemporaryDirectory(prefix="reprobot-doctor-") as folder:
            url = URL.create("sqlite", database=f"{folder}/journal.db").render_as_string()
            with closing(Database(url)) as database:
                journal = Journal(database, secrets.token_hex(8))
                context = RunContext(database, journal, self._checkup.redact)
                journal.watch(watch)
                preparing = prepared(provider, self._source, self._config, context, approved=None)
                try:
                    async with preparing as ready:
                        await self._note_recipe(ready.candidate)
                        self._note_set_up(journal, ready.workspace.missing)
                        return await self._tests(ready, journal)
                except BrokenBase:
                    self._note_set_up(journal, ())
                    raise

    def _note_set_up(self, journal: Journal, missing: tuple[str, ...]) -> None:
        steps = [each.seconds for each in journal.view.commands if each.purpose == "set-up"]
        detail = f"{count(len(steps), 'command')} succeeded in {sum(steps):.1f} s."
        if not steps:
            reused = "The snapshot of an earlier set-up, with the same inputs, was used."
            detail = reused if self._recipe.setup else "There is nothing to install."
        found = Diagnosis("passed", detail)
        if missing:
            remedy = (
                "Packages need their registry. Fetch submodules and LFS files in the clone; "
                "the App has to be installed on private ones."
            )
            found = Diagnosis("warning", f"{detail} It went without {', '.join(missing)}.", remedy)
        self._is_set_up = self._checkup.record("repository.setup", found)

    async def _tests(self, ready: Prepared, journal: Journal) -> Diagnosis:
        scope, results = await ready.prover.results_on_base()
        commands = journal.view.commands
        # Set-up is done again if the suite fails in an earlier snapshot.
        last = max((i for i, each in enumerate(commands) if each.purpose == "set-up"), default=-1)
        seconds = sum(each.seconds for each in commands[last + 1 :])
        counts = (len(results.having(status)) for status in ("passed", "failed", "skipped"))
        passed, failed, skipped = counts
        self.counts = SuiteCounts(
            passed, failed, skipped, len(results.load_errors), round(seconds, 1)
        )
        detail = (
            f"{passed:,} pass, {failed:,} fail and {skipped:,} are skipped, in {seconds:.1f} s."
        )
        if scope.extent:
            remedy = "Raise `test.timeout`, or leave the slowest tests out of `test.command`."
            return Diagnosis("warning", f"{detail} {scope.extent}", remedy)
        return self._judge(detail, results, seconds)

    def _judge(self, detail: str, results: Results, seconds: float) -> Diagnosis:
        faults = [wording.unloadable(error) for error in results.load_errors]
        faults += (wording.describe_outcome(test.id, results) for test in results.having("failed"))
        if faults:
            remedy = (
                "They block nothing, but guard nothing either. Tests have no network: see "
                "`setup`, `services` and `network.allow`."
            )
            return Diagnosis("warning", wording.listing(detail, faults), remedy)
        if not results.tests:
            return Diagnosis("warning", "The suite has no tests.", "If it has, fix `test`.")
        if seconds * _SUITE_RUNS > self._minutes * 60 / 2:
            remedy = (
                f"A proof runs it up to {_SUITE_RUNS} times, and a run has {self._minutes:g} "
                "minutes. Leave the slowest tests out, or raise the budget."
            )
            return Diagnosis("warning", detail, remedy)
        return Diagnosis("passed", detail)


def _first_file_text(files: dict[str, bytes | None]) -> str | None:
    """Return the first existing file as text, since git may have changed its line endings."""
    return next((decode(data) for data in files.values() if data is not None), None)
