"""Reading what a Python project installs from its manifests, without running any of them."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from packaging.requirements import InvalidRequirement, Requirement

from bot.languages.base.detector import Files, within
from bot.languages.base.manifests import Table, load_toml, lookup, table
from bot.languages.python import syntax
from bot.workspace.recipe import NoRecipe

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml")
_FOR_TESTS = re.compile(r"test|tests|testing|pytest", re.IGNORECASE)
_FOR_DEVELOPERS = re.compile(r"dev|devel|develop|development|local", re.IGNORECASE)
_FOR_OTHER_TOOLS = re.compile(r"doc|lint|typ|mypy|pyright|bench", re.IGNORECASE)
_FOR_SOME_ENVIRONMENTS = re.compile(r"[\w!{},. -]+:\s")
_PYTEST = re.compile(r"pytest\b", re.IGNORECASE)
_REQUIREMENTS = re.compile(
    r"requirements(?:[-_/.](?P<suffix>\w+))?\.txt|(?P<prefix>\w+)[-_/.]requirements\.txt"
)
_FOR_RUNNING = (None, "base", "common", "main", "default")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f90")
_PLAIN_BACKENDS = ("flit_core", "hatchling", "poetry", "pdm", "setuptools", "uv_build")

Lock = Literal["uv", "poetry"]

_TOML_LISTS = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("build-system", "requires"),
    *(("tool", "uv", key) for key in ("dev-dependencies", "sources", "index")),
    *(("tool", "uv", key) for key in ("override-dependencies", "constraint-dependencies")),
    *(("tool", "uv", key) for key in ("index-url", "extra-index-url", "find-links")),
    *(("tool", "pdm", key) for key in ("dev-dependencies", "source")),
    ("tool", "tox", "env_run_base", "deps"),
    *(("tool", "poetry", key) for key in ("dependencies", "dev-dependencies", "group", "source")),
)
_TOML_FILES = {
    "pyproject.toml": _TOML_LISTS,
    "Pipfile": (("packages",), ("dev-packages",), ("source",)),
    "tox.toml": (("env_run_base", "deps"),),
}
_SENTENCE = re.compile(r"^([A-Za-z,.]+ ){5}", re.MULTILINE)
_SETUP_KEYS = ("install_requires", "extras_require", "tests_require", "setup_requires")

Lists = dict[str, tuple[str, ...]]
"""Named lists of requirements: extras, or dependency groups."""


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


def is_project(files: Files) -> bool:
    return any(path in MANIFESTS or _REQUIREMENTS.fullmatch(path) for path in files)


def read_project(all_files: Files, folder: str) -> PythonProject:
    files = within(all_files, folder)
    toml = _parse_toml(files.get("pyproject.toml", ""), posixpath.join(folder, "pyproject.toml"))
    cfg = _parse_ini(files.get("setup.cfg", ""))
    lock = _lock(files, toml)
    tox = _tox(files)
    _, tests_require = _setup_py_lists(files.get("setup.py", ""))
    extras, groups = extras_and_groups(files)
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


def extras_and_groups(files: Files) -> tuple[Lists, Lists]:
    toml = load_toml(files.get("pyproject.toml", ""))
    extras, _ = _setup_py_lists(files.get("setup.py", ""))
    extras |= _lists(table(_parse_ini(files.get("setup.cfg", "")), "options.extras_require"))
    extras |= _lists(table(toml, "project", "optional-dependencies"))
    extras |= _lists(table(toml, "tool", "poetry", "extras"))
    return extras, _groups(toml, _lock(files, toml))


def tox_sections(files: Files) -> tuple[str, Table]:
    """Return the name of the file with tox's settings, and those as the sections of a tox.ini."""
    embedded = table(load_toml(files.get("pyproject.toml", "")), "tool", "tox")
    name = next((each for each in ("tox.ini", "tox.toml") if each in files), "pyproject.toml")
    ini = _parse_ini(files.get("tox.ini") or str(embedded.get("legacy_tox_ini", "")))
    native = _parse_toml(files.get("tox.toml", ""), "tox.toml") or embedded
    named = {f"testenv:{each}": settings for each, settings in table(native, "env").items()}
    return name, {"tox": native, "testenv": table(native, "env_run_base"), **named, **ini}


def _lock(files: Files, toml: Table) -> Lock | None:
    if "uv.lock" in files and toml:
        return "uv"
    # Without a lock file too: only Poetry can read its own way of writing dependencies.
    if ("poetry.lock" in files and toml) or "poetry" in table(toml, "tool"):
        return "poetry"
    return None


def _tox(files: Files) -> Lists:
    """Return the `deps`, `extras` and `dependency_groups` common to every tox environment."""
    settings = table(tox_sections(files)[1], "testenv")

    def common(key: str) -> list[str]:
        lines = (line.replace("{toxinidir}", ".") for line in strings(settings.get(key)))
        return [
            line for line in lines if "{" not in line and not _FOR_SOME_ENVIRONMENTS.match(line)
        ]

    def names(key: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[\w.-]+", " ".join(common(key))))

    return {
        "deps": tuple(common("deps")),
        "extras": names("extras"),
        "dependency_groups": names("dependency_groups"),
    }


def _groups(toml: Table, lock: Lock | None) -> Lists:
    groups = _lists(table(toml, "dependency-groups"))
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
    named |= _lists(table(toml, "tool", "pdm", "dev-dependencies"))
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


def declared(path: str, text: str) -> set[str]:
    """Return a line for each entry that affects installs. An unparsable file declares nothing."""
    match posixpath.basename(path):
        case name if name in _TOML_FILES:
            try:
                toml = _parse_toml(text, path)
            except NoRecipe:
                return set()
            found = (lookup(toml, *keys) for keys in _TOML_FILES[name])
            return {line for value in found for line in _leaves(value)}
        case "setup.cfg":
            cfg = _parse_ini(text)
            lists = [table(cfg, "options").get(key) for key in _SETUP_KEYS]
            lists += table(cfg, "options.extras_require").values()
            return {line for each in lists for line in strings(each)}
        case "tox.ini":
            return {
                line for each in _parse_ini(text).values() for line in strings(each.get("deps"))
            }
        case "setup.py":
            return set(_in_setup_py(text))
    if path.startswith(("doc/", "docs/")) and _SENTENCE.search(text):
        return set()  # a page of a manual, such as constraints.txt
    return set(strings(text)) if path.endswith((".txt", ".in")) else set()


def _leaves(value: object, name: str = "") -> Iterator[str]:
    match value:
        case list():
            yield from (item if isinstance(item, str) else json.dumps(item) for item in value)
        case dict():
            for key, item in value.items():
                yield from _leaves(item, f"{name}.{key}" if name else key)
        case str():
            yield f"{name} = {value}"


def _in_setup_py(source: str) -> Iterator[str]:
    nodes = syntax.nodes(source)
    given = [n.value for n in nodes if isinstance(n, ast.keyword) and n.arg in _SETUP_KEYS]
    names = {n.id for value in given for n in ast.walk(value) if isinstance(n, ast.Name)}
    assigned = (n for n in nodes if isinstance(n, ast.Assign))
    given += (n.value for n in assigned if ast.unparse(n.targets[0]) in names)
    for node in (n for value in given for n in ast.walk(value)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _parse_toml(text: str, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise NoRecipe(f"{path} is not valid TOML: {error}. Fix it and try again.") from None


def _parse_ini(text: str) -> dict[str, dict[str, str]]:
    """Parse INI, or return {} if it is invalid. The tool that owns the file reports the error."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def strings(value: object) -> tuple[str, ...]:
    """Return the lines of an INI value, the strings in a TOML array, or a TOML table's keys."""
    if isinstance(value, str):
        value = [re.sub(r"(^|\s)#.*", "", line).strip() for line in value.splitlines()]
    if not isinstance(value, list | dict):
        return ()
    return tuple(item for item in value if item and isinstance(item, str))


def _lists(document: Table) -> Lists:
    return {name: strings(value) for name, value in document.items()}


def _setup_py_lists(source: str) -> tuple[Lists, tuple[str, ...]]:
    """Return `extras_require` and `tests_require`, as far as they are literals in the file."""
    nodes = syntax.nodes(source)
    values = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    variables = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def follow(node: ast.expr | None) -> ast.expr | None:
        return variables.get(node.id) if isinstance(node, ast.Name) else node

    def items(node: ast.expr | None) -> tuple[str, ...]:
        node = follow(node)
        elements = node.elts if isinstance(node, ast.List | ast.Tuple) else []
        return strings([item.value for item in elements if isinstance(item, ast.Constant)])

    extras: Lists = {}
    match follow(values.get("extras_require")):
        case ast.Dict(keys, members):
            pairs = zip(keys, members, strict=True)
            extras = {str(k.value): items(v) for k, v in pairs if isinstance(k, ast.Constant)}
        case ast.Call(keywords=keywords):
            extras = {word.arg: items(word.value) for word in keywords if word.arg}
    return extras, items(values.get("tests_require"))


def is_requirement(text: str) -> bool:
    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True
