"""Reading the commands that `make TARGET` would run, as far as a Makefile is plain."""

import re
from collections.abc import Iterator, Mapping

from bot.languages.base.detector import Files
from bot.languages.base.steps import UNKNOWN, Step

NAMES = ("GNUmakefile", "makefile", "Makefile")
_VARIABLE = re.compile(r"^(?:export +)?(\w+) *[:?]?= *([^#\n]*)", re.MULTILINE)
_RULE = re.compile(r"^([\w./ -]+):(?!=)([^#=\n]*).*\n((?:\t.*\n?|#.*\n|\n)*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$\$|\$[({]([^(){}]*)[)}]")
_DEEPEST = 5


def expand(files: Files, step: Step) -> list[Step] | None:
    """Return the commands of a call of `make`, prerequisites first. None for any other step."""
    if step.program != "make":
        return None
    folders = step.values("-C", "--directory")
    folder = folders[-1] if folders else "."
    path = next((p for name in NAMES if (p := step.path(f"{folder}/{name}")) in files), None)
    if not path:
        return None
    text = files[path].replace("\\\n", " ")
    variables = {name: value.strip() for name, value in reversed(_VARIABLE.findall(text))}
    variables |= dict(word.split("=", 1) for word in step.words if "=" in word)
    rules = {name: rule for names, *rule in _RULE.findall(text) for name in names.split()}
    done = set()

    def lines(target: str) -> Iterator[str]:
        if target in rules and target not in done:
            done.add(target)
            needs, commands = rules[target]
            yield from (line for each in needs.split() for line in lines(each))
            yield from (line.lstrip("\t@+- ") for line in commands.splitlines())

    shell = Step((), path, step.path(folder), step.env)
    found = (_fill_in(line, variables) for target in step.words[1:] for line in lines(target))
    return [each for line in found for each in shell.script(line, path)]


def _fill_in(text: str, variables: Mapping[str, str], depth: int = 0) -> str:
    def value(found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$"
        if depth == _DEEPEST or not re.fullmatch(r"\w+", found[1]):
            return UNKNOWN
        default = "make" if found[1] == "MAKE" else ""
        return _fill_in(variables.get(found[1], default), variables, depth + 1)

    return _REFERENCE.sub(value, text)
