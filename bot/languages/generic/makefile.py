"""Reading the commands that `make TARGET` would run, as far as a Makefile is plain."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.languages.base.detector import Files
from bot.languages.base.steps import LONGEST, UNKNOWN, Step
from bot.languages.generic import MAKEFILES

_VARIABLE = re.compile(r"^(export +)?(\w+) *[:?]?= *([^#\n]*)", re.MULTILINE)
_RULE = re.compile(r"^([\w./ -]+):(?!=)([^#=\n]*).*\n((?:\t.*\n?|#.*\n|\n)*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$\$|\$[({]([^(){}]*)[)}]")
_DEEPEST = 5


def expand(files: Files, step: Step) -> list[Step] | None:
    """Return the commands of a call of `make`, prerequisites first. None for any other step."""
    if step.program != "make":
        return None
    folders = step.values("-C", "--directory")
    folder = folders[-1] if folders else "."
    path = next((p for name in MAKEFILES if (p := step.path(f"{folder}/{name}")) in files), None)
    if not path:
        return None
    text = files[path].replace("\\\n", " ")
    assigned = _VARIABLE.findall(text)
    variables = {"MAKE": "make", "CURDIR": "$$PWD", "PWD": "$$PWD", **step.env}
    variables |= {name: value.strip() for _, name, value in reversed(assigned)}
    variables |= dict(word.split("=", 1) for word in step.words if "=" in word)
    rules: dict[str, tuple[str, str]] = {}
    for names, needs, commands in _RULE.findall(text):
        for name in names.split():
            needed_before, commands_before = rules.get(name, ("", ""))
            rules[name] = f"{needed_before} {needs}", commands_before + commands
    done = set()

    def lines(target: str) -> Iterator[str]:
        if target in rules and target not in done:
            done.add(target)
            needs, commands = rules[target]
            yield from (line for each in needs.split() for line in lines(each))
            yield from (line.lstrip("\t@+- ") for line in commands.splitlines())

    targets = [w for w in step.words[1:] if not re.search(r"^-|=|^\d+$", w) and w not in folders]
    targets = targets or [name for name in rules if not name.startswith(".")][:1]
    shell = replace(step, folder=step.path(folder))
    exported = (name for export, name, _ in assigned if export)
    env = {name: shell.filled_in(_fill_in(variables[name], variables)) for name in exported}
    shell = replace(shell, env={**step.env, **env})
    found = (_fill_in(line, variables) for target in targets for line in lines(target))
    return [each for line in found for each in shell.script(line, path)]


def _fill_in(text: str, variables: Mapping[str, str]) -> str:
    """Replace references to variables. A call of a function is unknown."""

    def value(found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$$"
        return variables.get(found[1], "") if re.fullmatch(r"\w+", found[1]) else UNKNOWN

    for _ in range(_DEEPEST):
        if len(text := _REFERENCE.sub(value, text)) > LONGEST:
            return UNKNOWN
    return _REFERENCE.sub(lambda found: "$" if found[0] == "$$" else UNKNOWN, text)
