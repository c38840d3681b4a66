"""The commands that a repository's CI and task runners call, read from shell text. Pure."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

UNKNOWN = "\N{REPLACEMENT CHARACTER}"
"""Stands for a value that only a running job would know. A command that holds it is dropped."""

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_REDIRECTION = re.compile(r"\s\d(?=[<>])")
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+).*?^\s*\1$", re.DOTALL | re.MULTILINE)
_SEPARATORS = {";", "&&", "||", "|", "&", "(", ")"}
_PREFIXES = {"then", "do", "sudo", "env", "export", "time", "exec", "xvfb-run"}


@dataclass(frozen=True)
class Step:
    """One simple command."""

    words: tuple[str, ...]
    source: str
    """The file that has the command."""
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)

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
        return posixpath.normpath(posixpath.join(self.folder, relative))

    def values(self, *options: str) -> list[str]:
        """Return the values given to any of the options, as `-x value` or `-x=value`."""
        words = [part for word in self.words for part in _split_option(word)]
        return [value for name, value in pairwise(words) if name in options]

    def script(self, text: str, source: str) -> list["Step"]:
        """Read a script that this step runs, and which so starts with its folder and variables."""
        return list(_read(text, replace(self, source=source)))


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("-") else [word]


def _read(text: str, shell: Step) -> Iterator[Step]:
    """Yield each command, following `cd` and variables. Conditions and loops are not followed."""
    for words in _commands(text):
        words = [_expand(word, shell.env) for word in words]
        assigned = {}
        while words and (_ASSIGNMENT.fullmatch(words[0]) or words[0] in _PREFIXES):
            if found := _ASSIGNMENT.fullmatch(words.pop(0)):
                assigned[found[1]] = found[2]
            while words and words[0].startswith("-"):
                del words[0]
        step = replace(shell, words=tuple(words), env={**shell.env, **assigned})
        if not words:
            shell = step
        elif words[0] in ("cd", "pushd") and words[1:]:
            shell = replace(shell, folder=shell.path(words[1]))
        elif UNKNOWN not in step.command + step.folder:
            yield step


def _commands(text: str) -> Iterator[list[str]]:
    """Split a script into commands, without their redirections and the fallbacks after `||`."""
    for line in _HERE_DOCUMENT.sub("", text).replace("\\\n", " ").splitlines():
        line = re.sub(r"\$\([^)]*\)|`[^`]*`", UNKNOWN, _REDIRECTION.sub(" ", line))
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = [*lexer, ";"]
        except ValueError:  # a quote that goes on in the next line
            continue
        words: list[str] = []
        is_fallback = False
        for token in tokens:
            if token not in _SEPARATORS:
                words.append(token)
                continue
            if not is_fallback:
                yield _before_redirection(words)
            words, is_fallback = [], token == "||"


def _before_redirection(words: Sequence[str]) -> list[str]:
    ends = (place for place, word in enumerate(words) if re.fullmatch(r"&?[<>]+&?", word))
    return list(words[: next(ends, len(words))])


def _expand(word: str, env: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return env.get(found[1] or found[2], UNKNOWN if found[3] is None else found[3])

    return _VARIABLE.sub(value, word)
