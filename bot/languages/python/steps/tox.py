"""Reading the settings of one of tox's environments. Nothing is run."""

import re
import shlex
from collections.abc import Iterator

from bot.languages.base.manifests import Table, lookup, table
from bot.languages.base.steps import UNKNOWN, Step
from bot.languages.python.manifests import strings

_CONDITION = re.compile(r"([\w!{},. -]+):\s+(.*)")
_BRACES = re.compile(r"\{([^{}]*)\}")
_NAMES = {"envpython": "python", "env_python": "python", "/": "/", "packages": ""}
_NAMES |= dict.fromkeys(("toxinidir", "tox_root"), ".")
_NAMES |= dict.fromkeys(("envbindir", "env_bin_dir"), ".venv/bin")
_UNUSUAL = re.compile(
    r"lint|typ|mypy|flake|doc|main|master|dev|pre|min|low|old|postg|pg|mysql|maria|oracle|selenium"
)
_FOR_A_PYTHON = re.compile(r"(^|-)(py)?3\.?\d+(-|$)")
_USUAL_PYTHON = "3.11"
_DEEPEST = 5
_MOST_NAMES = 2000


def environments(sections: Table, step: Step) -> list[str]:
    """Return those that a call names, or else a usual one, for the job's Python if possible."""
    named = [*step.values("-e"), step.env.get("TOXENV", "")][0]
    if named and UNKNOWN not in named:
        return _names(named)
    python = ".".join(step.versions.get("python", _USUAL_PYTHON).split(".")[:2])
    factors = {python, f"py{python}", f"py{python.replace('.', '')}"}
    listed = lookup(sections, "tox", "envlist") or lookup(sections, "tox", "env_list")
    names = _names(",".join(strings(listed)))
    names = [each for each in names if _FOR_A_PYTHON.search(each) and not _UNUSUAL.search(each)]
    usual = [each for each in names if factors & {*each.split("-")}] or names
    kinds = sorted((re.sub(r"\d", "", each) for each in usual), key=lambda k: "pytest" not in k)
    # Of those that differ only in versions, the last is as a rule the newest.
    return [each for each in usual if re.sub(r"\d", "", each) == kinds[0]][-1:] or [""]


def _names(text: str) -> list[str]:
    """Expand a list such as `py3{9-11}-dj{42,52}, lint`."""
    names: list[str] = []
    for pattern in re.findall(r"(?:\{[^{}]*\}|[^,{}])+", text.replace(" ", "")):
        starts = [""]
        for place, part in enumerate(_BRACES.split(pattern)):
            ends = _choices(part) if place % 2 else [part]
            starts = [start + end for start in starts for end in ends][:_MOST_NAMES]
        names += starts
    return names


def _choices(text: str) -> list[str]:
    if span := re.fullmatch(r"(\d{1,3})-(\d{1,3})", text):
        return [str(number) for number in range(int(span[1]), int(span[2]) + 1)]
    return text.split(",")


class Environment:
    def __init__(self, sections: Table, name: str, step: Step) -> None:
        self._sections = sections
        self._settings = dict(table(sections, "testenv"))
        for title in sections:
            if f"testenv:{name}" in _names(title):
                self._settings |= table(sections, title)
        self._factors = {*name.split("-"), *name.replace(".", "").split("-")}
        self._step = step

    def lines(self, *spellings: str) -> list[str]:
        """Return a setting's lines that apply to this environment, with their values filled in."""
        return [line for key in spellings for line in self._lines(self._settings.get(key), 0)]

    def _lines(self, value: object, depth: int) -> Iterator[str]:
        if isinstance(value, dict):
            value = [f"{name}={text}" for name, text in value.items() if isinstance(text, str)]
        elif isinstance(value, list):
            value = [
                shlex.join(strings(each)) if isinstance(each, list) else each for each in value
            ]
        elif isinstance(value, str):
            value = value.replace("\\\n", " ")
        for line in strings(value):
            condition = _CONDITION.fullmatch(line)
            if condition and not self._applies(condition[1]):
                continue
            line = condition[2] if condition else line
            for _ in range(_DEEPEST):  # innermost first
                line = _BRACES.sub(lambda found: self._value(found[1], depth), line)
            yield from line.splitlines()

    def _applies(self, condition: str) -> bool:
        return any(
            all(
                (f.lstrip("!") in self._factors) != f.startswith("!")
                for f in each.strip().split("-")
            )
            for each in _names(condition)
        )

    def _value(self, name: str, depth: int) -> str:
        kind, _, rest = name.partition(":")
        if kind in ("posargs", "tty"):
            return rest if kind == "posargs" else ""
        if kind == "env":
            variable, _, default = rest.partition(":")
            return self._step.env.get(variable, default)
        if (other := re.fullmatch(r"\[(.+)](\w+)", name)) and depth < _DEEPEST:
            return "\n".join(self._lines(lookup(self._sections, other[1], other[2]), depth + 1))
        return _NAMES.get(name, UNKNOWN)
