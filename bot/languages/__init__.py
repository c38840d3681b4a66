"""The registry of languages. Each has a folder, whose `__init__.py` states its facts."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from bot.languages import cpp, generic, go, java, javascript, php, python, ruby, rust
from bot.languages.base.language import Language, PackageManager, Patterns

_T = TypeVar("_T")

# If a repository is as much one language as another, the earlier wins.
_FOLDERS = (python, javascript, go, rust, java, cpp, ruby, php, generic)

# Languages with no folder yet. They are listed so that their tests and dependencies are noticed.
_RECOGNISED = (
    Language(
        name="Shell",
        suffixes="sh bash zsh bats",
        interpreters=("sh", "bash", "zsh"),
        patterns=Patterns(test_files=r"\.bats$"),
        test_programs=("bats", "shellspec"),
        unquoted_paths="^",
        tests_other_code=True,
    ),
    Language(
        name="C#",
        suffixes="cs fs vb",
        patterns=Patterns(likely_tests=r"[^/]*[a-z]Tests?\.cs"),
        package_managers=(
            PackageManager(
                locks=("packages.lock.json", "paket.lock"),
                # Tests are a separate project in .NET, so these files are not listed as manifests.
                settings=(
                    *("*.csproj", "*.fsproj", "*.vbproj", "Directory.*.props", "packages.config"),
                    *("nuget.config", "NuGet.config", "NuGet.Config", "paket.dependencies"),
                ),
            ),
        ),
        test_programs=("dotnet",),
    ),
    Language(
        name="Elixir",
        suffixes="ex exs erl hrl",
        package_managers=(PackageManager(("mix.exs", "rebar.config"), ("mix.lock", "rebar.lock")),),
        test_programs=("mix", "rebar3"),
    ),
    Language(
        name="Swift",
        suffixes="swift",
        patterns=Patterns(likely_tests=r"[^/]*[a-z]Tests?\.swift"),
        package_managers=(
            PackageManager(("Package.swift", "Podfile"), ("Package.resolved", "Podfile.lock")),
        ),
        test_programs=("swift",),
    ),
    Language(
        name="Perl",
        suffixes="pl pm t",
        interpreters=("perl",),
        patterns=Patterns(test_files=r"\.t$"),
        package_managers=(
            PackageManager(("cpanfile", "Makefile.PL", "Build.PL"), ("cpanfile.snapshot",)),
        ),
    ),
    Language(
        name="Dart",
        suffixes="dart",
        package_managers=(PackageManager(("pubspec.yaml",), ("pubspec.lock",)),),
        test_programs=("dart", "flutter"),
    ),
    Language(
        name="Haskell",
        suffixes="hs lhs",
        package_managers=(PackageManager(("*.cabal", "stack.yaml"), ("cabal.project.freeze",)),),
        test_programs=("cabal",),
    ),
    Language(
        name="OCaml",
        suffixes="ml mli",
        package_managers=(PackageManager(("*.opam", "dune-project")),),
        test_programs=("dune",),
    ),
    Language(
        name="Lua",
        suffixes="lua",
        interpreters=("lua",),
        package_managers=(PackageManager(("*.rockspec",)),),
        test_programs=("busted",),
    ),
    Language(
        name="Julia",
        suffixes="jl",
        package_managers=(PackageManager(("Project.toml",), ("Manifest.toml",)),),
        test_programs=("julia",),
    ),
    Language(
        name="R", suffixes="r", package_managers=(PackageManager(("DESCRIPTION",), ("renv.lock",)),)
    ),
    Language(name="Zig", suffixes="zig", package_managers=(PackageManager(("build.zig.zon",)),)),
    Language(name="PowerShell", suffixes="ps1 psm1"),
)

LANGUAGES: Mapping[str, Language] = {
    each.name: each for each in (*(folder.LANGUAGE for folder in _FOLDERS), *_RECOGNISED)
}
RUNNERS = {name: entry for each in LANGUAGES.values() for name, entry in each.runners.items()}


def collect(fact: Callable[[Language], Iterable[_T]]) -> tuple[_T, ...]:
    """Return one fact's values for all languages together."""
    return tuple(value for each in LANGUAGES.values() for value in fact(each))


def joined(pattern: Callable[[Patterns], str]) -> str:
    """Return a regex that matches what one of the `Patterns` matches for any language."""
    return f"(?:{'|'.join(filter(None, (pattern(each.patterns) for each in LANGUAGES.values())))})"


def missing_names(failure: str) -> set[str]:
    """Return the names that a running test's failure says do not exist."""
    found = re.finditer(joined(lambda each: each.missing_names), failure)
    return {name for match in found for name in match.groups() if name}


TASK_RUNNER_FILES = frozenset(
    name
    for each in collect(lambda language: language.task_runners)
    for name in (*each.files, *each.table[:1])
)
"""The names of the files that tell a task runner, such as tox or Make, what to run."""
