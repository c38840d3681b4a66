"""Finding the test runner in a `test` script, which often builds and lints as well."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bot.config import RunnerName
from bot.languages.javascript import LANGUAGE
from bot.languages.javascript.packages import CODE

TEST_SCRIPTS = ("test", "test:unit", "unit")
_OTHER_TEST_SCRIPT = re.compile(r"(?!.*(e2e|browser|watch|integr|bench|perf|type|lint))test.*")
_NODE_RUNS_A_TEST = re.compile(r"node ((-\S+ (\w+ )?)*(\./)?tests?(/index|/test)?\.[cm]?[jt]s)")

# Words keep their quotes, so that the shell expands just what it would have in the script.
_WORD = re.compile(r"""(?:[^\s'"\\;&|]|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<=>)&)+|[;&|\n]+""")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_RUNS_ONE = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun(?! test(?!\S)))(?: -s| --silent)*(?: run| run-script)?|node --run)"
    r"(?: -s| --silent)*"
    r" (?P<name>\S+)(?: --(?!\S))?(?P<arguments>.*)"
)
_RUNS_MANY = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_LAUNCHER = re.compile(
    r"^((npx|pnpm exec|pnpm|yarn run|yarn exec|yarn|bunx|bun x|cross-env|env)( -\S+)* )+"
)
_COVERAGE = re.compile(
    r"^(nyc|c8|istanbul cover) (.*? )??"
    r"(?=(\S*/)?((_?mocha|node|tsx|jest) |(ava|tape?|uvu|borp)( |$)))"
)
_GENERATES = re.compile(r"build|compile|bundle|generate|codegen|transpile")
_GENERATOR = re.compile(
    r"(tsc(?!.*--noEmit)|babel|rollup|tsup|tsdown|unbuild|esbuild|swc|webpack|\S+ (build|generate))"
    r"(?!\S)"
)

_SWITCH = r"true|false"
_COUNT = r"\d+|true|false"
_ANY = r"[^-].*"
_VITEST_SWITCHES = (
    r"enabled|all|clean\w*|skipFull|reportOnFailure|allowExternal|excludeAfterRemap"
    r"|(thresholds\.)?(100|perFile|autoUpdate)"
)
# Each runner's options, with what the next word looks like if it is that option's value.
_UNWANTED: Mapping[RunnerName, Mapping[str, str]] = {
    "vitest": {
        rf"-w|--watch|--ui|--coverage(\.({_VITEST_SWITCHES}))?": _SWITCH,
        r"--coverage\..+": _ANY,
        r"-u|--update": rf"{_SWITCH}|new|all|none",
        r"--bail": _COUNT,
    },
    "jest": {
        r"--watch(All)?|--coverage|--collectCoverage|-u|--update(Snapshot|-snapshot)": _SWITCH,
        r"-b|--bail": _COUNT,
    },
    "mocha": {r"-w|--watch|-b|--bail": _SWITCH},
    "node": {
        r"--watch|--experimental-test-coverage|--test-update-snapshots": "",
        r"--test-reporter(-destination)?": _ANY,
        r"-C|--(check-)?coverage": "",  # borp's
    },
    "ava": {r"-w|--watch|--fail-fast|-u|--update-snapshots": _SWITCH},
    "node-tap": {r"-w|--watch|--snapshot|--100": ""},
    "tape": {},
    "uvu": {},
    "bun": {
        r"--watch|--coverage|-u|--update-snapshots": "",
        r"--bail": _COUNT,
        r"--(coverage-\w+|reporter(-outfile)?)": _ANY,
    },
}
_TAKES_PATTERN = re.compile(r"(?i)clude|ignore|pattern|match|from|project|^-[a-z]$")


@dataclass(frozen=True)
class ScriptStep:
    """One command that a package.json script runs, after nested scripts are expanded."""

    scripts: tuple[str, ...]
    """The scripts through which the command is reached, outermost first."""
    variables: tuple[str, ...]
    program: str
    """The program and its arguments."""
    cd_commands: tuple[str, ...] = ()
    """The `cd` commands that lead from the package's folder, as written in the script."""

    @property
    def folder(self) -> str:
        """The working directory, relative to the package's folder."""
        return posixpath.normpath(
            posixpath.join(".", *(shlex.split(m)[-1] for m in self.cd_commands))
        )

    @property
    def runner(self) -> RunnerName | None:
        if re.match(r"(echo|eslint|rm|rimraf|cp|tsc|turbo|nx|lerna)\b", self.program):
            return None
        return LANGUAGE.runner_in(self.program)

    @property
    def build_script(self) -> str | None:
        """The outermost enclosing script whose name suggests a build."""
        return next(filter(_GENERATES.search, self.scripts), None)

    @property
    def generates(self) -> bool:
        is_check = any(re.search("check|lint", name) for name in self.scripts[-1:])
        return bool(_GENERATOR.match(self.program)) and not is_check

    def command(self, launcher: str) -> str:
        """Return the step as a standalone command: no watching, and no coverage thresholds."""
        program = _COVERAGE.sub("", self.program)
        if runner := self.runner:
            program = " ".join(_without_unwanted_options(_WORD.findall(program), runner))
        program = re.sub(r"^vitest( (run|watch|dev)(?!\S))?(?!.* --run\b)", "vitest run", program)
        is_installed = not re.match(r"node |bun |\S*/", program)
        call = " ".join([*self.variables, *([launcher] if is_installed else []), program])
        return " && ".join([*self.cd_commands, call])


def steps(scripts: Mapping[str, str], name: str) -> list[ScriptStep]:
    """Return the commands that a script runs, including its `pre` script but not its `post`."""
    return list(_follow(scripts, name, ScriptStep((), (), "")))


def unusual_test_step(scripts: Mapping[str, str]) -> list[ScriptStep]:
    """Return at most one step that runs tests, for a package whose usual scripts call no runner.

    It is a runner's call in another script, or else a test file that is given straight to `node`.
    """
    names = [name for name in scripts if _OTHER_TEST_SCRIPT.fullmatch(name)]
    found = [step for name in names for step in steps(scripts, name)]
    direct = (
        replace(step, program=f"node --test {call[1]}")
        for step in found
        if (call := _NODE_RUNS_A_TEST.fullmatch(_COVERAGE.sub("", step.program)))
    )
    return [*(step for step in found if step.runner), *direct][:1]


def without_files(command: str, runner: RunnerName) -> tuple[str, list[str]]:
    """Split a command into the rest, and the globs and folders that tell its runner what to run.

    A word that may be an option's value stays, and so does a file's name.
    """
    call = re.search(LANGUAGE.runners[runner].command, command)
    if not call or re.search(r"[;&|<>$`\n]| -- ", command[call.end() :]):
        return command, []
    kept, patterns = [command[: call.end()]], []
    previous = ""
    for place, word in enumerate(_WORD.findall(command[call.end() :])):
        is_value = bool(re.fullmatch(r"(?!--run$|--no-)-[^=]*", previous))
        is_value &= "*" not in word or bool(_TAKES_PATTERN.search(previous))
        is_file = "*" not in word and re.search(CODE, word.strip("'\""))
        if word.startswith("-") or is_value or is_file or (place, word) == (0, "run"):
            kept.append(word)
        else:
            patterns.append(posixpath.normpath(shlex.split(word)[0]))
        previous = word
    return " ".join(kept), patterns


def _follow(scripts: Mapping[str, str], name: str, caller: ScriptStep) -> Iterator[ScriptStep]:
    """Expand a script into steps. `caller.program` holds the arguments passed to it."""
    if name not in scripts or name in caller.scripts:
        return
    inside = (*caller.scripts, name)
    yield from _follow(scripts, f"pre{name}", ScriptStep(inside, caller.variables, ""))
    exported = caller.variables
    for words, moves in _with_cd_commands(_commands(scripts[name] + caller.program)):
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


def _with_cd_commands(commands: Iterator[list[str]]) -> Iterator[tuple[list[str], tuple[str, ...]]]:
    """Yield each command but `cd`, with the `cd`s in effect. A subshell's end when it closes."""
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
    """Yield the scripts that a command runs, each with its arguments."""
    first, *rest = program.split() or [""]
    if first in _RUNS_MANY:
        for word in rest:
            pattern = re.sub(r"^(npm|pnpm|yarn):", "", word.strip("'\""))
            yield from ((name, "") for name in scripts if fnmatchcase(name, pattern))
    elif (match := _RUNS_ONE.fullmatch(program)) and match["name"] in scripts.keys() - {own}:
        yield match["name"], match["arguments"]


def _without_unwanted_options(words: Sequence[str], runner: RunnerName) -> Iterator[str]:
    """Yield a command's words without watch, coverage, bail, snapshot updates or redirections."""
    value = ""
    for word in words:
        if re.fullmatch(value, word):
            value = ""
        elif redirection := re.fullmatch(r"\d?>[>&]?(.*)", word):
            value = "" if redirection[1] else ".+"
        else:
            name, equals, _ = word.partition("=")
            takes = [v for option, v in _UNWANTED[runner].items() if re.fullmatch(option, name)]
            value = takes[0] if takes and not equals else ""
            if not takes:
                yield word
