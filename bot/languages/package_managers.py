"""The files that decide what gets installed, for each package manager.

This one table drives snapshot keys, approvals, audits and the detection of build files.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

Role = Literal["lock", "manifest", "settings"]


@dataclass(frozen=True)
class PackageManager:
    """A package manager's files. Each pattern matches a path's end; `*` does not match `/`."""

    language: str
    manifests: tuple[str, ...] = ()
    """The files that mark their folder as a project."""
    locks: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """Other files that list packages, registries or tool versions. Every line counts."""


PYTHON = PackageManager(
    "Python",
    manifests=(
        *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "Pipfile"),
        *("*requirements*.txt", "*requirements*.in", "*constraints*.txt", "*constraints*.in"),
        *("*requirements*/*.txt", "*requirements*/*/*.txt", "*requirements*/*.in"),
    ),
    locks=("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "pylock.*.toml"),
    settings=("uv.toml", "poetry.toml", "pdm.toml", "pip.conf", ".python-version"),
)
JAVASCRIPT = PackageManager(
    "JavaScript",
    manifests=("package.json",),
    locks=("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"),
    settings=(
        *("pnpm-workspace.yaml", ".pnpmfile.cjs", ".npmrc", ".yarnrc", ".yarnrc.yml"),
        *(".nvmrc", ".node-version"),
    ),
)
GO = PackageManager("Go", ("go.mod", "go.work"), ("go.sum", "go.work.sum"), (".go-version",))
RUST = PackageManager(
    "Rust",
    manifests=("Cargo.toml",),
    locks=("Cargo.lock",),
    settings=("rust-toolchain", "rust-toolchain.toml", ".cargo/config", ".cargo/config.toml"),
)
MAVEN = PackageManager(
    "Java",
    manifests=("pom.xml",),
    settings=(".mvn/*.xml", ".mvn/maven.config", "maven-wrapper.properties"),
)
CMAKE = PackageManager("C", manifests=("CMakeLists.txt", "*.cmake"))

PACKAGE_MANAGERS = (
    *(PYTHON, JAVASCRIPT, GO, RUST, MAVEN, CMAKE),
    PackageManager("Python", locks=("pixi.lock",), settings=("environment.y*ml", "pixi.toml")),
    PackageManager("JavaScript", ("deno.json*",), ("deno.lock", "bun.lock*"), ("bunfig.toml",)),
    PackageManager(
        "Java",
        manifests=("build.gradle", "build.gradle.kts", "build.sbt", "project.clj", "deps.edn"),
        locks=("*gradle.lockfile",),
        settings=("*.gradle", "*.gradle.kts", "*.versions.toml", "gradle*.properties", "*.sbt"),
    ),
    PackageManager(
        "C",
        locks=("conan.lock",),
        settings=("conanfile.txt", "conanfile.py", "vcpkg*.json", "subprojects/*.wrap"),
    ),
    PackageManager(
        "Ruby",
        manifests=("Gemfile", "gems.rb", "*.gemspec"),
        locks=("Gemfile.lock", "gems.locked"),
        settings=("*.gemfile", ".bundle/config", ".ruby-version"),
    ),
    PackageManager("PHP", ("composer.json",), ("composer.lock",)),
    PackageManager(
        "C#",
        locks=("packages.lock.json", "paket.lock"),
        # Tests are a separate project in .NET, so these files are not listed as manifests.
        settings=(
            *("*.csproj", "*.fsproj", "*.vbproj", "Directory.*.props", "packages.config"),
            *("nuget.config", "NuGet.config", "NuGet.Config", "paket.dependencies"),
        ),
    ),
    PackageManager("Elixir", ("mix.exs", "rebar.config"), ("mix.lock", "rebar.lock")),
    PackageManager("Swift", ("Package.swift", "Podfile"), ("Package.resolved", "Podfile.lock")),
    PackageManager("Perl", ("cpanfile", "Makefile.PL", "Build.PL"), ("cpanfile.snapshot",)),
    PackageManager("Dart", ("pubspec.yaml",), ("pubspec.lock",)),
    PackageManager("Haskell", ("*.cabal", "stack.yaml"), ("cabal.project.freeze",)),
    PackageManager("OCaml", ("*.opam", "dune-project")),
    PackageManager("Lua", ("*.rockspec",)),
    PackageManager("Julia", ("Project.toml",), ("Manifest.toml",)),
    PackageManager("R", ("DESCRIPTION",), ("renv.lock",)),
    PackageManager("Zig", ("build.zig.zon",)),
    # Tools that serve any language.
    PackageManager(
        "",
        locks=("flake.lock", "MODULE.bazel.lock"),
        settings=(".tool-versions", "mise.toml", ".mise.toml", "MODULE.bazel"),
    ),
)


def dependency_file(path: str) -> tuple[PackageManager, Role] | None:
    """Return a file's package manager and role, or None if it does not affect installs."""
    parts = path.split("/")
    if not _any_name().fullmatch(parts[-1]) or "node_modules" in parts:
        return None
    return next(((each, role) for pattern, each, role in _rows() if pattern.search(path)), None)


def is_lock_file(path: str) -> bool:
    return bool((found := dependency_file(path)) and found[1] == "lock")


@cache
def _rows() -> list[tuple[re.Pattern[str], PackageManager, Role]]:
    def roles(each: PackageManager) -> dict[Role, tuple[str, ...]]:
        return {"lock": each.locks, "manifest": each.manifests, "settings": each.settings}

    return [
        (re.compile(rf"(^|/)({_globs_to_regex(patterns)})\Z"), each, role)
        for each in PACKAGE_MANAGERS
        for role, patterns in roles(each).items()
        if patterns
    ]


@cache
def _any_name() -> re.Pattern[str]:
    """Return a regex for the file name of any pattern, which quickly rules out most paths."""
    patterns = (p for m in PACKAGE_MANAGERS for p in (*m.manifests, *m.locks, *m.settings))
    return re.compile(_globs_to_regex(pattern.rpartition("/")[2] for pattern in patterns))


def _globs_to_regex(patterns: Iterable[str]) -> str:
    return "|".join(re.escape(pattern).replace(r"\*", "[^/]*") for pattern in patterns)
