"""The commands that a repository's CI and task runners call, read from shell text. Pure."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

UNKNOWN = "\N{REPLACEMENT CHARACTER}"
"""Stands for a value that only a running job would know. A command that holds it is never run."""
CLONE = "$HOME/repo"
LONGEST = 10_000
"""The characters that a value may grow to, since variables can double at each use."""

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_REDIRECTION = re.compile(r"\s\d(?=[<>])")
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w++).*?^[ \t]*\1$", re.DOTALL | re.MULTILINE)
_SEPARATOR = re.compile(r"[;&|()]+")
_SUBSTITUTION = re.compile(r"\$\([^)]*\)|`[^`]*`")
_PREFIXES = {"then", "do", "sudo", "env", "export", "time", "exec", "xvfb-run"}


@dataclass(frozen=True)
class Step:
    """One simple command."""

    words: tuple[str, ...]
    source: str
    """The file that has the command."""
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    """The version of each tool that the job has set up so far."""

    @property
    def is_known(self) -> bool:
        return UNKNOWN not in self.command and (self.command + self.folder).isprintable()

    @property
    def command(self) -> str:
        return shlex.join(self.words)

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    def calling(self, *words: str) -> "Step":
        return replace(self, words=words)

    def path(self, relative: str) -> str:
        """Return a path from the repository's root, given one from the step's folder."""
        if relative.startswith(CLONE):
            return posixpath.normpath(f".{relative.removeprefix(CLONE)}")
        return posixpath.normpath(posixpath.join(self.folder, relative))

    def filled_in(self, word: str) -> str:
        """Replace the variables in a word by their values."""
        env = {**self.env, "PWD": posixpath.normpath(f"{CLONE}/{self.folder}")}

        def value(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            is_extended = word.startswith(f"{name}=")  # as in PYTHONPATH=$PYTHONPATH:src
            return env.get(name, found[3] if found[3] is not None or is_extended else UNKNOWN) or ""

        filled = _VARIABLE.sub(value, _without_substitutions(word))
        return filled if len(filled) <= LONGEST else filled[:LONGEST] + UNKNOWN

    def values(self, *options: str) -> list[str]:
        """Return the values given to any of the options, as `-x value` or `-x=value`."""
        words = [part for word in self.words for part in _split_option(word)]
        return [value for name, value in pairwise(words) if name in options]

    def script(self, text: str, source: str) -> list["Step"]:
        """Read a script that this step runs, and which so starts with its folder and variables."""
        return list(_read(text, replace(self, source=source)))


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("-") else [word]


def _without_substitutions(text: str) -> str:
    return _SUBSTITUTION.sub(
        lambda found: "${PWD}" if found[0].strip("$()`") == "pwd" else UNKNOWN, text
    )


def _read(text: str, shell: Step) -> Iterator[Step]:
    """Yield each command, following `cd` and variables. Conditions and loops are not followed."""
    outer: list[Step] = []
    previous = shell.folder
    for command in _commands(text):
        words = [part for word in command for part in _fields(word, shell, text)]
        step = _with_assignments(shell, words)
        match step.words:
            case []:
                shell = step
            case ["("]:
                outer.append(shell)
            case [")"]:
                shell = outer.pop() if outer else shell
            case ["popd"] | ["cd", "-"]:
                shell, previous = replace(shell, folder=previous), shell.folder
            case ["cd" | "pushd", folder, *_]:
                shell, previous = replace(shell, folder=shell.path(folder)), shell.folder
            case _ if UNKNOWN not in step.folder:
                yield step


def _fields(word: str, shell: Step, text: str) -> list[str]:
    """Fill in a word. A variable that stands alone and unquoted in the text may be several."""
    filled = shell.filled_in(word)
    return filled.split() if _VARIABLE.fullmatch(word) and f'"{word}"' not in text else [filled]


def _with_assignments(shell: Step, words: list[str]) -> Step:
    """Return the step for a command, less the assignments and wrappers that come before it."""
    assigned = {}
    while words and (_ASSIGNMENT.fullmatch(words[0]) or words[0] in _PREFIXES):
        if found := _ASSIGNMENT.fullmatch(words.pop(0)):
            assigned[found[1]] = found[2]
        while words and words[0].startswith("-"):
            del words[0]
    return replace(shell, words=tuple(words), env={**shell.env, **assigned})


def _commands(text: str) -> Iterator[list[str]]:
    """Split a script into commands and brackets, without redirections and fallbacks after `||`."""
    for line in _HERE_DOCUMENT.sub("", text).replace("\\\n", " ").splitlines():
        line = _without_substitutions(_REDIRECTION.sub(" ", line))
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = [*lexer, ";"]
        except ValueError:  # a quote that goes on in the next line
            continue
        words: list[str] = []
        is_fallback = False
        for token in tokens:
            if not _SEPARATOR.fullmatch(token):
                words.append(token)
                continue
            if not is_fallback:
                yield _before_redirection(words)
            yield from ([sign] for sign in token if sign in "()")
            words, is_fallback = [], "||" in token or (is_fallback and token == "(")


def _before_redirection(words: Sequence[str]) -> list[str]:
    ends = (place for place, word in enumerate(words) if re.fullmatch(r"&?[<>]+&?", word))
    return list(words[: next(ends, len(words))])
