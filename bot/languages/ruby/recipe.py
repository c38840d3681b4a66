"""The Bundler recipe. It calls the test framework itself, as Rake's default task may lint too."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files as package_files

from bot.config import Config, RunnerName, Suite
from bot.languages.base.detector import (
    Files,
    filled_in,
    run_in,
    tested_projects,
    validate_suite_path,
    within,
)
from bot.languages.file_kinds import looks_like_a_test
from bot.languages.ruby import LANGUAGE
from bot.workspace.recipe import Recipe

_NOT_TESTS = r"(?!(.*/)?(fixtures?|support|dummy|vendor)/|(.*/)?(test|spec)_helpers?\.rb$)"
_PREFIX, _SUFFIX = r"(?:test|spec|tc)[_-]", r"[_-](?:tests?|spec)"
MODULES = rf"^{_NOT_TESTS}(tests?|specs?)/(.*/)?({_PREFIX}[^/]*|[^/]*{_SUFFIX})\.rb$"
"""A regex for the paths of test files, from their project's folder. Ruby reads it too."""
LOADER = """-e 'Dir[ARGV.shift].sort.each { |file| require "./#{file}" }'"""

_MANIFEST = re.compile(r"(^|/)(Gemfile|gems\.rb|[^/]*\.gemspec|Rakefile)$")
_HELPER = re.compile(r"(^|/)(tests?|specs?)/(.*/)?[^/]*helper\.rb$")
_RSPEC = re.compile(r"(?<![\w-])(rspec(?![/-](mocks|expectations))|RSpec(?!::(Mocks|Matchers)))")
_TASK_SETTING = re.compile(r"(?m)^[ \t]*\w+\.(?:libs|ruby_opts)\b([^#\n]*)")
_INSTALLER = "tools/install_gems.rb"


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.search(path) or _HELPER.search(path))


def weight(files: Files) -> int:
    # Capped, so that a repository with tests in an earlier language keeps that as its main one.
    return 2 if _projects(files) else 0


def detect(files: Files, config: Config) -> Recipe | None:
    given = config.test or [Suite(path=each) for each in _projects(files)]
    if not given:
        return None
    wanted = [(suite, _Project(files, validate_suite_path(files, suite.path))) for suite in given]
    projects = {project.folder: project for _, project in wanted}.values()
    bundled = [each.folder for each in projects if each.has_bundle and config.setup is None]
    setup = tuple(run_in(folder, f'ruby "$HOME/{_INSTALLER}"') for folder in bundled)
    build = tuple(run_in(p.folder, f"{p.prefix}rake compile") for p in projects if p.compiles)
    installer = package_files(__package__).joinpath("install_gems.rb").read_text()
    return Recipe(
        setup=setup if config.setup is None else config.setup,
        build=build if config.build is None else config.build,
        # Unlike BUNDLE_PATH, GEM_HOME leaves the machine's own gems visible.
        env={"GEM_HOME": "$HOME/gems", "PATH": "$HOME/gems/bin:$PATH", **config.env},
        suites=tuple(each for suite, project in wanted for each in project.completed(suite)),
        tools={_INSTALLER: installer} if bundled else {},
        needs={"ruby": "ruby"} | ({"bundle": "bundler"} if bundled else {}),
    )


def _projects(files: Files) -> list[str]:
    """Return the projects with tests. With no other Ruby, those drive another language's build."""
    has_code = any(p.endswith((".rb", ".gemspec")) and not looks_like_a_test(p) for p in files)
    return tested_projects(files, _MANIFEST, MODULES) if has_code else []


@dataclass(frozen=True)
class _Project:
    files: Files
    folder: str

    @cached_property
    def own(self) -> Files:
        """The project's files, by their paths from its folder."""
        return within(self.files, self.folder)

    @property
    def has_bundle(self) -> bool:
        return "Gemfile" in self.own or "gems.rb" in self.own

    @property
    def prefix(self) -> str:
        return "bundle exec " if self.has_bundle else ""

    @property
    def compiles(self) -> bool:
        return "ExtensionTask" in self.own.get("Rakefile", "")

    def completed(self, suite: Suite) -> list[Suite]:
        """Fill in a suite. One that names no runner or command becomes one for each framework."""
        found = self._tests_by_runner()
        named = suite.runner or LANGUAGE.runner_in(suite.command or "")
        runners: list[RunnerName] = [named] if named else [*found] or ["minitest"]
        if suite.command:
            return [filled_in(suite, runners[0], suite.command, self.folder)]
        others = [path for name, paths in found.items() if name != "rspec" for path in paths]
        return [
            filled_in(suite, each, self._command(each, others), self.folder) for each in runners
        ]

    def _tests_by_runner(self) -> dict[RunnerName, list[str]]:
        helpers = "\n".join(text for path, text in self.own.items() if _HELPER.search(path))
        manifests = "\n".join(t for p, t in self.own.items() if _MANIFEST.match(p))
        has_rspec = ".rspec" in self.own or _RSPEC.search(f"{manifests}\n{helpers}")
        uses = re.search(r"minitest|test[/-]unit", f"{helpers}\n{manifests}")
        other: RunnerName = "test-unit" if uses and uses[0] != "minitest" else "minitest"
        found: dict[RunnerName, list[str]] = {}
        for path in sorted(filter(re.compile(MODULES).search, self.own)):
            if not path.startswith("spec") or (uses and not has_rspec):
                found.setdefault(other, []).append(path)
            elif path.endswith("_spec.rb"):
                found.setdefault("rspec", []).append(path)
        return found

    def _command(self, runner: RunnerName, tests: list[str]) -> str:
        if runner == "rspec":
            return f"{self.prefix}rspec"
        if {"bin/rails", "config/application.rb"} <= self.own.keys():
            return "ruby bin/rails test"
        tops = sorted({path.partition("/")[0] for path in tests}) or ["test"]
        forms = (re.search(rf"/({_PREFIX})[^/]*$|({_SUFFIX})\.rb$", path) for path in tests)
        names = {f"{m[1]}*" if m[1] else f"*{m[2]}" for m in forms if m} or {"*_test"}
        glob = f"{any_of(tops)}/**/{any_of(sorted(names))}.rb"
        return " ".join([f"{self.prefix}ruby", *self._options(tops), LOADER, shlex.quote(glob)])

    def _options(self, tops: list[str]) -> Iterator[str]:
        """Yield the load path and the files to require first, with those of Rake's test tasks."""
        rakefile = self.own.get("Rakefile", "")
        settings = "\n".join(_TASK_SETTING.findall(rakefile))
        named = re.findall(r"\w[\w/.-]*", settings)
        wanted = dict.fromkeys(["lib", *tops, *(f"{top}/lib" for top in tops), *named])
        folders = [each for each in wanted if any(p.startswith(f"{each}/") for p in self.own)]
        yield from (f"-I{each}" for each in folders)
        required = re.findall(r"(?<![\w-])-r *([\w/.-]+)", settings)
        # This task loads the framework, so its tests need not.
        required += ["minitest/autorun"] * ("Minitest::TestTask" in rakefile)
        for name in dict.fromkeys(required):
            # By its path, a helper that cannot load stops no test. `-r` would come before Bundler.
            paths = (f"./{each}/{name}.rb" for each in folders if f"{each}/{name}.rb" in self.own)
            yield f"-e 'require \"{next(paths, name)}\"'"


def any_of(patterns: list[str]) -> str:
    """Return a glob that matches what any of the patterns does."""
    return patterns[0] if len(patterns) == 1 else f"{{{','.join(patterns)}}}"
