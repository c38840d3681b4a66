"""Reading how to install one Python project for its tests, from its manifests."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bot.languages.base.detector import Files
from bot.languages.base.manifests import Table, table
from bot.languages.python.recipe.manifests import (
    Lists,
    is_requirement,
    lists,
    parse_ini,
    parse_toml,
    setup_py_lists,
    strings,
    tox_lists,
)

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml")
_FOR_TESTS = re.compile(r"test|tests|testing|pytest", re.IGNORECASE)
_FOR_DEVELOPERS = re.compile(r"dev|devel|develop|development|local", re.IGNORECASE)
_FOR_OTHER_TOOLS = re.compile(r"doc|lint|typ|mypy|pyright|bench", re.IGNORECASE)
_PYTEST = re.compile(r"pytest\b", re.IGNORECASE)
_REQUIREMENTS = re.compile(
    r"requirements(?:[-_/.](?P<suffix>\w+))?\.txt|(?P<prefix>\w+)[-_/.]requirements\.txt"
)
_FOR_RUNNING = (None, "base", "common", "main", "default")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f90")
_PLAIN_BACKENDS = ("flit_core", "hatchling", "poetry", "pdm", "setuptools", "uv_build")

Lock = Literal["uv", "poetry"]


@dataclass(frozen=True)
class PythonProject:
    folder: str
    lock: Lock | None
    installable: bool
    generates: bool
    """Whether installing compiles or generates something, so each tree must be reinstalled."""
    own_indexes: bool
    """Whether the project configures its own package indexes for uv."""
    extras: tuple[str, ...]
    groups: tuple[str, ...]
    requirements: tuple[str, ...]
    """Arguments to `pip install`, for what is listed outside the package's own metadata."""
    declares_dependencies: bool


def is_manifest(path: str) -> bool:
    name = posixpath.basename(path)
    if name == "Makefile" or path.startswith(".github/workflows/"):  # they name the test runner
        return True
    return name in MANIFESTS or ("requirements" in path and name.endswith(".txt"))


def within(files: Files, folder: str) -> Files:
    if folder == ".":
        return files
    start = f"{folder}/"
    return {path[len(start) :]: text for path, text in files.items() if path.startswith(start)}


def is_project(files: Files) -> bool:
    return any(path in MANIFESTS or _REQUIREMENTS.fullmatch(path) for path in files)


def read_project(all_files: Files, folder: str) -> PythonProject:
    files = within(all_files, folder)
    toml = parse_toml(files.get("pyproject.toml", ""), posixpath.join(folder, "pyproject.toml"))
    cfg = parse_ini(files.get("setup.cfg", ""))
    lock = _lock(files, toml)
    tox = _tox(files, toml)
    extras, tests_require = setup_py_lists(files.get("setup.py", ""))
    extras |= lists(table(cfg, "options.extras_require"))
    extras |= lists(table(toml, "project", "optional-dependencies"))
    extras |= lists(table(toml, "tool", "poetry", "extras"))
    groups = _groups(toml, lock)
    chosen = _for_tests([*extras.items(), *groups.items()])
    listed = [*tests_require, *strings(table(cfg, "options").get("tests_require")), *tox["deps"]]
    listed += _unlocked_tool_requirements(toml)
    return PythonProject(
        folder=folder,
        lock=lock,
        installable=_is_installable(files, toml, cfg, lock),
        generates=_generates(files, toml),
        own_indexes="index" in table(toml, "tool", "uv"),
        extras=tuple(name for name in extras if name in chosen or name in tox["extras"]),
        groups=tuple(name for name in groups if name in chosen or name in tox["dependency_groups"]),
        requirements=() if lock else _arguments(files, listed),
        declares_dependencies="project" in toml,
    )


def _lock(files: Files, toml: Table) -> Lock | None:
    if "uv.lock" in files and toml:
        return "uv"
    # Without a lock file too: only Poetry can read its own way of writing dependencies.
    if ("poetry.lock" in files and toml) or "poetry" in table(toml, "tool"):
        return "poetry"
    return None


def _tox(files: Files, toml: Table) -> Lists:
    embedded = table(toml, "tool", "tox")
    ini = files.get("tox.ini") or str(embedded.get("legacy_tox_ini", ""))
    native = parse_toml(files.get("tox.toml", ""), "tox.toml") or embedded
    return tox_lists(table(parse_ini(ini), "testenv") or table(native, "env_run_base"))


def _groups(toml: Table, lock: Lock | None) -> Lists:
    groups = lists(table(toml, "dependency-groups"))
    if lock and (old_style := strings(table(toml, "tool", lock).get("dev-dependencies"))):
        groups["dev"] = groups.get("dev", ()) + old_style
    if lock == "poetry":
        poetry = table(toml, "tool", "poetry", "group")
        groups |= {name: strings(table(poetry, name, "dependencies")) for name in poetry}
    return groups


def _unlocked_tool_requirements(toml: Table) -> list[str]:
    """Return the test dependencies that only uv, PDM or Hatch would read."""
    hatch = table(toml, "tool", "hatch", "envs")
    named = {"dev": strings(table(toml, "tool", "uv").get("dev-dependencies"))}
    named |= lists(table(toml, "tool", "pdm", "dev-dependencies"))
    for name in hatch:
        environment = table(hatch, name)
        keys = ("dependencies", "extra-dependencies")
        named[name] = tuple(line for key in keys for line in strings(environment.get(key)))
    return [line for name in _for_tests(named.items()) for line in named[name]]


def _for_tests(named: Iterable[tuple[str, tuple[str, ...]]]) -> list[str]:
    """Pick the lists named for tests and, if they lack pytest, the one likely to have it."""
    named = [(name, lines) for name, lines in named if not _FOR_OTHER_TOOLS.search(name)]
    tests = [name for name, _ in named if _FOR_TESTS.fullmatch(name)]
    developers = [name for name, _ in named if _FOR_DEVELOPERS.fullmatch(name)]
    with_pytest = [name for name, lines in named if any(map(_PYTEST.match, lines))]
    if set(tests) & set(with_pytest):
        return tests
    if likely := [name for name in developers if name in with_pytest] or with_pytest[:1]:
        return tests + likely
    return tests or developers


def _arguments(files: Files, listed: Iterable[str]) -> tuple[str, ...]:
    pairs = [("-r", path) for path in _requirements_files(files)]
    plain = []
    for line in listed:
        if option := re.fullmatch(r"(-[rc])\s*(\S+)", line):
            pairs.append((option[1], posixpath.normpath(option[2])))
        elif is_requirement(line):
            plain.append(line)
    options = (word for pair in dict.fromkeys(pairs) if pair[1] in files for word in pair)
    return (*options, *dict.fromkeys(plain))


def _requirements_files(files: Files) -> list[str]:
    purposes = {
        path: match["suffix"] or match["prefix"]
        for path in files
        if (match := _REQUIREMENTS.fullmatch(path))
    }
    # Another folder's list, such as that of the docs or an example, is not this project's.
    candidates = {
        path: purpose
        for path, purpose in purposes.items()
        if purpose not in _FOR_RUNNING
        and (not path.endswith("/requirements.txt") or _FOR_TESTS.fullmatch(purpose))
    }
    chosen = _for_tests((purpose, strings(files[path])) for path, purpose in candidates.items())
    running = [path for path, purpose in purposes.items() if purpose in _FOR_RUNNING]
    return running + [path for path, purpose in candidates.items() if purpose in chosen]


def _is_installable(files: Files, toml: Table, cfg: Table, lock: Lock | None) -> bool:
    uv, poetry = table(toml, "tool", "uv"), table(toml, "tool", "poetry")
    if uv.get("package") is False or poetry.get("package-mode") is False:
        return False
    if "setup.py" in files or "name" in table(cfg, "metadata"):
        return True
    if "name" in poetry and "packages" not in poetry:
        # `poetry init` describes a package even for an application that has none.
        module = re.sub(r"[-. ]", "_", str(poetry["name"]).lower())
        starts = tuple(f"{src}{module}{end}" for src in ("", "src/") for end in ("/", ".py"))
        return any(path.lower().startswith(starts) for path in files)
    if "build-system" in toml:
        return "project" in toml or "name" in poetry
    # With no build system it is an application, unless its code cannot be imported where it is.
    in_src = lock != "uv" and any(path.startswith("src/") for path in files)
    return "project" in toml and (in_src or "setuptools" in table(toml, "tool") or "package" in uv)


def _generates(files: Files, toml: Table) -> bool:
    backend = str(table(toml, "build-system").get("build-backend", "setuptools"))
    hooks = ("hatch", "build", "hooks"), ("hatch", "build", "targets", "wheel", "hooks")
    return (
        "setup.py" in files
        or "build" in table(toml, "tool", "poetry")
        or any(table(toml, "tool", *keys) for keys in hooks)
        or bool(table(toml, "project").get("dynamic"))
        or not backend.startswith(_PLAIN_BACKENDS)
        or any(path.endswith(_COMPILED) for path in files)
    )
