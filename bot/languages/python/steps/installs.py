"""Reading which packages a command installs, as lines for `python_packages`."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from bot.languages.base.detector import Files, within
from bot.languages.base.steps import Step
from bot.languages.python.manifests import extras_and_groups, is_project, is_requirement

_LOCAL = re.compile(r"([\w./-]+)(?:\[([\w,. -]*)])?")
_NOT_FOR_TESTS = re.compile(
    r"(pip|pipx|pipenv|wheel|build|twine|uv|tox.*|nox.*|hatch|poetry.*|pdm|virtualenv|pre.commit"
    r"|codecov|coveralls|flake8.*|ruff|black|isort|mypy|pylint|pytest-github.*)([^\w-].*)?",
    re.IGNORECASE,
)
"""The tools that only run a job, publish its results or lint."""
_FOR_OTHER_TOOLS = re.compile(r"doc|lint|typ|mypy|pyright|bench|release", re.IGNORECASE)
_WITHOUT_DEV = re.compile(r" --(no-dev|no-default-groups|no-sync|only-group|only|prod)\b")
_TAKES_A_VALUE = re.compile(
    r"-[rcifptCP]|--(no-binary|(?!no-|all-|(upgrade|user|system|pre|quiet|verbose|editable|strict"
    r"|(force-)?reinstall|ignore-installed|prefer-binary|use-pep517|break-system-packages"
    r"|disable-pip-version-check)$)[\w-]+)"
)
"""An option that is not known to be a flag takes one, so that no value passes for a package."""


def installs(files: Files, step: Step) -> dict[str, list[str]]:
    """Return the requirements, files, extras and groups that a step installs, as config."""
    lines: list[str] = []
    if re.match(r"(uv )?pip[\d.]* install ", step.command):
        lines += _given_to_pip(files, step)
    if re.match(r"(uv pip install|(uv|poetry|pdm) (sync|install))\b", step.command):
        lines += _chosen_by_options(files, step)
    return {"python_packages": lines}


def _given_to_pip(files: Files, step: Step) -> Iterator[str]:
    for option, spellings in (("-r", "--requirement"), ("-c", "--constraint")):
        paths = map(step.path, step.values(option, spellings))
        yield from (f"{option} {path}" for path in paths if path in files and path.endswith(".txt"))
    yield from _lines(step.folder, (), step.values("--group"))
    words = step.words[step.words.index("install") :]
    for before, word in pairwise(words):
        if _TAKES_A_VALUE.fullmatch(before):
            continue
        local = _LOCAL.fullmatch(re.sub(r"^(-e|--editable=)", "", word))
        if local and (before in ("-e", "--editable") or re.search(r"^[.-]|/", word)):
            folder, extras = step.path(local[1]), re.findall(r"[\w.-]+", local[2] or "")
            if is_project(within(files, folder)):
                yield from _lines(folder, extras, ())
                yield from [] if extras or folder == "." else [f"./{folder}"]
        elif is_requirement(word) and "://" not in word and not _NOT_FOR_TESTS.fullmatch(word):
            yield word


def _chosen_by_options(files: Files, step: Step) -> Iterator[str]:
    """Yield the extras and groups that uv, Poetry or PDM is asked for."""
    extras, groups = extras_and_groups(within(files, step.folder))
    options = (
        "--extra",
        "--extras",
        "-E",
        "--group",
        "-G",
        "-dG",
        "--with",
        "--only-group",
        "--only",
    )
    asked = set(re.findall(r"[\w.:-]+", " ".join(step.values(*options))))
    if "--all-extras" in step.words or ":all" in asked or step.words[-1].endswith("G:all"):
        asked |= set(extras)
    if "--all-groups" in step.words:
        asked |= {name for name in groups if not _FOR_OTHER_TOOLS.search(name)}
    asked -= {name for name in asked if _NOT_FOR_TESTS.fullmatch(name)}
    if step.words[1] != "pip" and not _WITHOUT_DEV.search(step.command):
        asked.add("dev")
    yield from _lines(
        step.folder, [each for each in extras if each in asked], [g for g in groups if g in asked]
    )


def _lines(folder: str, extras: Iterable[str], groups: Iterable[str]) -> Iterator[str]:
    """Yield lines in pip's syntax, with paths from the repository's root."""
    here = "." if folder == "." else f"./{folder}"
    yield from (f"{here}[{name}]" for name in extras)
    manifest = "" if folder == "." else posixpath.join(folder, "pyproject.toml:")
    yield from (f"--group {manifest}{name}" for name in groups)
