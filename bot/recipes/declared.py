"""What a repository's CI and task runners say about running its tests, in terms of the config."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, get_args

import structlog

from bot.config import Service, Suite, ToolName
from bot.languages import LANGUAGES, TASK_RUNNER_FILES, collect
from bot.languages.base.detector import Files, run_in
from bot.languages.base.language import Language
from bot.languages.base.manifests import load_toml, lookup
from bot.languages.base.steps import CLONE, UNKNOWN, Step
from bot.languages.file_kinds import SHOWCASE
from bot.recipes import scripts
from bot.recipes.workflows import ACTION, CURRENT, WORKFLOW, Container, Job, read_jobs

log = structlog.get_logger()

_SETUP_WORKFLOW = re.compile(r"/copilot-setup-steps\.ya?ml$")
_TASK_RUNNERS = collect(lambda language: language.task_runners)
_MOST_CALLS = 100
"""How many calls of task runners and scripts are followed from one step."""
_SPECIAL_JOB = re.compile(
    r"e2e|end.to.end|integration|browser|nightly|bench|fuzz|smoke|downstream|upstream|wheel|docs?\b"
    r"|release|publish|deploy|lowest|oldest|minim|pypy|lint|typ|miri|sanitiz|wasm|cross",
    re.IGNORECASE,
)
_ONLY_NAMES_A_RUNNER = re.compile(
    r"(\S+ ){0,2}(install|add|uninstall|show|list)\b(?![./])"
    r"|.* --(version|help|collect-only|no-run)\b"
    r"|.* -D(skipTests|maven\.test\.skip)(=true)?( |$)"
    r"|\S*mvnw? (?!(.* )?(test|package|verify|install)( |$))"
    r"|(echo|printf|docker|docker-compose|podman|git|cp|mv|rm|mkdir|cat|ls|sed|grep|which|if) "
)
_FILTERED = re.compile(
    r" (-k|--?run|--grep|--shard\S*|--splits|--num-shards|--deselect|-pl|--projects)[ =]|test.* -m "
)
_JOB_VARIABLE = re.compile(
    r"CI|HOME|PATH|PREFIX|VIRTUAL_ENV|PYTEST_ADDOPTS|RUSTFLAGS|CC|CXX|TOXENV|NOX.*"
    r"|GO(FLAGS|PROXY|PATH|TOOLCHAIN|\w*CACHE)|BUNDLE_PATH"
    r"|(GITHUB|GH|RUNNER|TOX|UV|PIP|POETRY|PDM|HATCH|NPM|YARN|CARGO|COVERAGE|CODECOV)_.*"
    r"|.*COLORS?|.*_PROXY",
    re.IGNORECASE,
)
"""The variables that configure CI's own machinery, or that Reprobot sets."""
_APT = re.compile(r"apt(-get)? (.* )?install ")
_DEBIAN_PACKAGE = re.compile(r"[a-z0-9][a-z0-9.+-]+")
_NOT_WORTH_UNPACKING = re.compile(
    r"texlive|latexmk|inkscape|libreoffice|chromium|firefox|google-chrome|xvfb|docker|python[\d.]*-"
)
"""Packages of hundreds of megabytes that few tests need, and those that no virtualenv sees."""


@dataclass
class Declared:
    values: dict[str, Any] = field(default_factory=dict)
    """The config that prepares the sandbox as CI does, by key."""
    suites: dict[str, list[Suite]] = field(default_factory=dict)
    """CI's own test commands, by language. Empty for a language that only has build steps."""
    runs_more: bool = False
    """Whether those commands run tests that the detected ones would not even report."""
    build: list[str] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)
    """The files that each config key was read from."""

    def add(self, key: str, value: Any, *sources: str) -> None:
        """Add to a list or mapping. What was read first wins."""
        if not value:
            return
        if isinstance(value, dict):
            self.values[key] = value | self.values.get(key, {})
        else:
            self.values[key] = tuple(dict.fromkeys([*self.values.get(key, ()), *value]))
        self.note(key, *sources)

    def note(self, key: str, *sources: str) -> None:
        self.sources[key] = list(dict.fromkeys([*self.sources.get(key, ()), *sources]))


def is_read(path: str) -> bool:
    """Check whether `declared_in` needs this file's text, besides the manifests."""
    is_task_file = path.rpartition("/")[2] in TASK_RUNNER_FILES
    return is_task_file or any(each.fullmatch(path) for each in (WORKFLOW, ACTION, scripts.SCRIPT))


def declared_in(files: Files, day: date) -> Declared:
    """Read the jobs that run the tests or, if there are none, the task runners' usual calls.

    `day` is when they would have run.
    """
    jobs = _expanded_jobs(files, read_jobs(files))
    testing = _testing(jobs) or _testing(_expanded_jobs(files, _usual_jobs(files)))
    declared = Declared()
    for job in (*(each for each in jobs if _SETUP_WORKFLOW.search(each.source)), *testing):
        _read_setup(files, job, declared, day)
        _read_commands(job, declared)
    return declared


def jobs_in(files: Files) -> list[Job]:
    """Return the workflows' jobs, with the known commands that their steps come down to."""
    jobs = _expanded_jobs(files, read_jobs(files))
    return [replace(job, steps=[step for step in job.steps if step.is_known]) for job in jobs]


def _usual_jobs(files: Files) -> Iterator[Job]:
    """Yield a job for each task runner that the repository's root has settings for."""
    for runner in (each for each in _TASK_RUNNERS if each.tests):
        path, *keys = runner.table or [""]
        has_table = bool(lookup(load_toml(files.get(path, "")), *keys))
        if source := next(filter(files.__contains__, runner.files), path if has_table else ""):
            call = Step(tuple(runner.tests.split()), source, env={"GITHUB_WORKSPACE": CLONE})
            yield Job(source, steps=[call])


def _expanded_jobs(files: Files, jobs: Iterator[Job]) -> list[Job]:
    """Replace the calls of task runners and scripts by what they run.

    These files only suggest recipes, so one that cannot be read must not fail a run.
    """
    expanded = []
    try:
        for job in jobs:
            steps = [each for step in job.steps for each in _expanded(files, step, [])]
            expanded.append(replace(job, steps=steps))
    except Exception as error:
        log.warning("could not read all of the CI", error=repr(error))
    return expanded


def _expanded(files: Files, step: Step, followed: list[Step]) -> Iterator[Step]:
    readers = (*(each.expand.load() for each in LANGUAGES.values() if each.expand), scripts.expand)
    if step in followed or len(followed) == _MOST_CALLS:
        return
    for read in readers:
        if (called := read(files, step)) is not None:
            followed.append(step)
            for each in called:
                yield from _expanded(files, each, followed)
            return
    yield step


def _language_tested_by(step: Step) -> Language | None:
    """Return the language whose tests the step runs, or None if it does something else."""
    if _ONLY_NAMES_A_RUNNER.match(step.command):
        return None
    for language in LANGUAGES.values():
        if language.runner_in(step.command) or _matches(language.test_step, step):
            return None if SHOWCASE.search(f"{step.folder}/") else language
    return None


def _matches(pattern: str, step: Step) -> bool:
    return bool(pattern and re.match(pattern, step.command))


def _testing(jobs: Iterable[Job]) -> list[Job]:
    """Choose, for each language and folder, the plainest job that runs its tests."""

    def oddness(job: Job) -> tuple[bool, bool, bool, int, bool]:
        title = f"{job.source.rpartition('/')[2]} {job.name}"
        is_special = bool(_SPECIAL_JOB.search(title))
        is_vague = not any(step.is_known and _language_tested_by(step) for step in job.steps)
        is_unnamed = "test" not in title
        return not job.is_for_changes, is_special, is_vague, len(job.containers), is_unnamed

    chosen: list[Job] = []
    covered: set[tuple[Language, str]] = set()
    for job in sorted(jobs, key=oddness):
        tested = {
            (found, step.folder) for step in job.steps if (found := _language_tested_by(step))
        }
        is_wanted = not any(oddness(job)[:2]) or not chosen
        if is_wanted and tested - covered:
            chosen.append(job)
            covered |= tested
    return chosen


def _read_setup(files: Files, job: Job, declared: Declared, day: date) -> None:
    """Read what the job has done by the time that each language's first tests run.

    What it sets up after those is for another kind of run.
    """
    firsts: dict[Language, Step] = {}
    for step in job.steps:
        if language := _language_tested_by(step):
            firsts.setdefault(language, step)
    tests = list(firsts.values())
    for step in job.steps[: job.steps.index(tests[-1])] if tests else job.steps:
        for key, lines in _installed_by(files, step) if step.is_known else ():
            declared.add(key, lines, step.source)
    for step in tests or job.steps[-1:]:
        declared.add("versions", _versions(step, day), job.source)
        env = {name: value for name, value in step.env.items() if _is_for_tests(name, value)}
        declared.add("env", env, job.source, step.source)
    values = declared.values.get("env", {}).values()
    # Two jobs' databases would compete for one port.
    if "services" not in declared.values and not any(
        v.lower().startswith("sqlite") for v in values
    ):
        for package, services in filter(None, map(_in_place_of, job.containers)):
            declared.add("system_packages", [package], job.source)
            declared.add("services", services, job.source)


def _versions(step: Step, day: date) -> dict[str, str]:
    usual = dict(each.usual_version(day) for each in LANGUAGES.values() if each.usual_version)
    given = ((tool, step.versions.get(tool)) for tool in sorted(get_args(ToolName)))
    found = ((tool, usual.get(tool) if version == CURRENT else version) for tool, version in given)
    return {tool: version for tool, version in found if version}


def _installed_by(files: Files, step: Step) -> Iterator[tuple[str, Sequence[str]]]:
    """Yield the config keys, with their values, that install what the step does."""
    if _APT.match(step.command) and "install" in step.words:
        named = filter(_DEBIAN_PACKAGE.fullmatch, step.words[step.words.index("install") + 1 :])
        yield "system_packages", [each for each in named if not _NOT_WORTH_UNPACKING.match(each)]
    for read in (each.installs.load() for each in LANGUAGES.values() if each.installs):
        yield from read(files, step).items()


def _is_for_tests(name: str, value: str) -> bool:
    """Check whether a variable is valid as config, and means the same outside CI."""
    is_valid = name.isidentifier() and name.isascii() and value.isprintable()
    is_the_jobs = _JOB_VARIABLE.fullmatch(name) or "/home/runner" in value
    return is_valid and not is_the_jobs and UNKNOWN not in value


def _read_commands(job: Job, declared: Declared) -> None:
    last = max((at for at, step in enumerate(job.steps) if _language_tested_by(step)), default=-1)
    for step in (each for each in job.steps[: last + 1 or None] if each.is_known):
        for language in LANGUAGES.values():
            if _matches(language.build_step, step):
                declared.build.append(run_in(step.folder, step.command))
                declared.suites.setdefault(language.name, [])
                declared.note("build", step.source)
        if (tested := _language_tested_by(step)) and not _FILTERED.search(step.command):
            suites = declared.suites.setdefault(tested.name, [])
            if _matches(tested.fuller_test_step, step) and not declared.runs_more:
                declared.runs_more = True
                suites[:] = [suite for suite in suites if suite.path != step.folder]
            if all(suite.path != step.folder for suite in suites):
                suites.append(Suite(command=step.command, path=step.folder))
                declared.note("test", step.source)


def _in_place_of(container: Container) -> tuple[str, list[Service]] | None:
    """Return the Debian package and the services that replace a container, if it is known."""
    name = container.image.partition(":")[0].rpartition("/")[2]
    if name in ("redis", "valkey"):
        port = container.port or "6379"
        start = f'redis-server --port {port} --dir "$SERVICE_DATA"'
        return "redis-server", [Service(start=start, ready=f"redis-cli -p {port} ping")]
    if name not in ("postgres", "postgresql"):
        return None
    env = {
        key: value for key, value in container.env.items() if value and _is_for_tests(key, value)
    }
    user = env.get("POSTGRES_USER", "postgres")
    database = env.get("POSTGRES_DB", user)
    port, owner = container.port or "5432", shlex.quote(f"--username={user}")
    start = (
        f'initdb {owner} --no-sync "$SERVICE_DATA"\npostgres -F -k "" -p {port} -D "$SERVICE_DATA"'
    )
    services = [Service(start=start, ready=f"pg_isready -h localhost -p {port}")]
    if database != "postgres":
        services.append(
            Service(start=f"createdb -h localhost -p {port} {owner} -- {shlex.quote(database)}")
        )
    return "postgresql", services
