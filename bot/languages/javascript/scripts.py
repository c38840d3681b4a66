"""Finding the test runner in a `test` script, which often builds and lints as well."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.config import RunnerName
from bot.languages.javascript.options import wanted

RUNNERS: dict[RunnerName, str] = {
    "vitest": r"(?<![^\s/])vitest(\.m?js)?(?!\S)",
    "jest": r"(?<![^\s/])(jest(\.js)?|(react-scripts|craco) test)(?!\S)",
    "mocha": r"(?<![^\s/])(_|ts-)?mocha(\.js)?(?!\S)",
    "node": r"(?<![^\s/])(node|tsx)( [^\s;&|]+)* --test(?!\S)",
}
# Words keep their quotes, so that the shell expands just what it would have in the script.
_WORD = re.compile(r"""(?:[^\s'"\\;&|]|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<=>)&)+|[;&|\n]+""")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_RUNS_ONE = re.compile(
    r"(?:(?:npm|pnpm|yarn)(?: -s| --silent)*(?: run| run-script)?|node --run)(?: -s| --silent)*"
    r" (?P<name>\S+)(?: --(?!\S))?(?P<arguments>.*)"
)
_RUNS_MANY = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_LAUNCHER = re.compile(r"^((npx|pnpm exec|pnpm|yarn run|yarn exec|yarn|cross-env|env)( -\S+)* )+")
_COVERAGE = re.compile(r"^(nyc|c8|istanbul cover) (.*? )??(?=(\S*/)?(_?mocha|node|tsx|jest) )")
_GENERATES = re.compile(r"build|compile|bundle|generate|codegen|transpile")
_GENERATOR = re.compile(
    r"(tsc(?!.*--noEmit)|babel|rollup|tsup|tsdown|unbuild|esbuild|swc|webpack|\S+ (build|generate))"
    r"(?!\S)"
)


@dataclass(frozen=True)
class ScriptStep:
    """A command that a script comes down to."""

    scripts: tuple[str, ...]
    """The scripts through which it is reached, outermost first."""
    variables: tuple[str, ...]
    program: str
    """With its arguments."""
    moves: tuple[str, ...] = ()
    """Each `cd` on the way from the package's folder, as the script has it."""

    @property
    def folder(self) -> str:
        """Where it runs, from the package's folder."""
        return posixpath.normpath(posixpath.join(".", *(shlex.split(m)[-1] for m in self.moves)))

    @property
    def runner(self) -> RunnerName | None:
        if re.match(r"(echo|eslint|rm|rimraf|cp|tsc|turbo|nx|lerna)\b", self.program):
            return None
        return runner_in(self.program)

    @property
    def build_script(self) -> str | None:
        """The outermost of its scripts that is named for generating files."""
        return next(filter(_GENERATES.search, self.scripts), None)

    @property
    def generates(self) -> bool:
        return bool(_GENERATOR.match(self.program))

    def command(self, launcher: str) -> str:
        """To be run outside a script, once, and with no coverage, which has thresholds to miss."""
        program = _COVERAGE.sub("", self.program)
        if runner := self.runner:
            program = " ".join(wanted(_WORD.findall(program), runner))
        program = re.sub(r"^vitest( (run|watch|dev)(?!\S))?(?!.* --run\b)", "vitest run", program)
        is_installed = not re.match(r"node |\S*/", program)
        call = " ".join([*self.variables, *([launcher] if is_installed else []), program])
        return " && ".join([*self.moves, call])


def runner_in(command: str) -> RunnerName | None:
    return next((name for name, pattern in RUNNERS.items() if re.search(pattern, command)), None)


def steps(scripts: Mapping[str, str], name: str) -> list[ScriptStep]:
    """All that running a script does, up to its own end."""
    return list(_follow(scripts, name, ScriptStep((), (), "")))


def _follow(scripts: Mapping[str, str], name: str, caller: ScriptStep) -> Iterator[ScriptStep]:
    """The caller's `program` is what it passes on as arguments."""
    if name not in scripts or name in caller.scripts:
        return
    inside = (*caller.scripts, name)
    yield from _follow(scripts, f"pre{name}", ScriptStep(inside, caller.variables, ""))
    exported = caller.variables
    for words, moves in _placed(_commands(scripts[name] + caller.program)):
        variables, program = _split_variables(words)
        if words[0] == "export":
            exported += variables
            continue
        variables = exported + variables
        step = ScriptStep(inside, variables, _LAUNCHER.sub("", program), moves)
        # In another folder, a script's name is another package's.
        called = list(_called(scripts, program, name)) if step.folder == "." else []
        for other, arguments in called:
            yield from _follow(scripts, other, ScriptStep(inside, variables, arguments))
        if not called:
            yield step


def _commands(script: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word in [*_WORD.findall(script), ";"]:
        if word[0] not in ";&|\n":
            words.append(word)
        elif words:
            yield words
            words = []


def _placed(commands: Iterator[list[str]]) -> Iterator[tuple[list[str], tuple[str, ...]]]:
    """Each command but `cd`, with the moves that lead to it. A subshell's end with it."""
    moves: tuple[str, ...] = ()
    outer = []
    for words in commands:
        text = " ".join(words)
        if text.startswith("("):
            outer.append(moves)
            text = text[1:]
        closes = outer and text.endswith(")") and text.count(")") > text.count("(")
        bare = _WORD.findall(text[:-1] if closes else text)
        if bare[:1] == ["cd"]:
            moves = moves[:-1] if bare[1:2] == ["-"] else (*moves, " ".join(bare[:2]))
        elif bare:
            yield bare, moves
        moves = outer.pop() if closes else moves


def _split_variables(words: Sequence[str]) -> tuple[tuple[str, ...], str]:
    rest = list(words)
    variables = []
    while rest and (rest[0] in ("cross-env", "env", "export") or _ASSIGNMENT.fullmatch(rest[0])):
        variables.append(rest.pop(0))
    return tuple(word for word in variables if "=" in word), " ".join(rest)


def _called(scripts: Mapping[str, str], program: str, own: str) -> Iterator[tuple[str, str]]:
    """The scripts that a command runs, each with its arguments."""
    first, *rest = program.split() or [""]
    if first in _RUNS_MANY:
        for word in rest:
            pattern = re.sub(r"^(npm|pnpm|yarn):", "", word.strip("'\""))
            yield from ((name, "") for name in scripts if fnmatchcase(name, pattern))
    elif (match := _RUNS_ONE.fullmatch(program)) and match["name"] in scripts.keys() - {own}:
        yield match["name"], match["arguments"]
