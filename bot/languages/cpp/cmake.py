"""Parsing CMake files into commands and their arguments. Nothing is evaluated."""

import re
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""(?P<blank> \s+ | \#\[(?P<a>=*)\[ .*? (?:\](?P=a)\]|\Z) | \#[^\n]* | \ufeff )
      | \[(?P<b>=*)\[ (?P<bracketed>.*?) (?:\](?P=b)\]|\Z)
      | " (?P<quoted> (?:[^"\\]|\\.)*+ ) "?
      | (?P<parenthesis> [()] )
      | (?P<word> (?:[^\s()\#"\\]|\\.?)++ )""",
    re.VERBOSE | re.DOTALL,
)
_REST_OF_LINE = re.compile(r"[ \t]*(#(?!\[=*\[)[^\n]*)?\r?\n")


@dataclass(frozen=True)
class CMakeCommand:
    name: str
    """The name in lower case; empty for the text that follows the last command."""
    arguments: tuple[str, ...]
    text: str
    """The source text, with the comments above it. Joining all of them gives the file back."""

    def __str__(self) -> str:
        return f"{self.name}({' '.join(self.arguments)})"


def is_listfile(path: str) -> bool:
    return f"/{path}".endswith(("/CMakeLists.txt", ".cmake"))


def commands(text: str) -> list[CMakeCommand]:
    found = []
    name, start, depth = "", 0, 0
    arguments: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["blank"]:
            continue
        if not token["parenthesis"]:
            value = token["word"] or token["quoted"] or token["bracketed"] or ""
            if depth:
                arguments.append(value)
            else:
                name = value.lower()
            continue
        depth = max(depth + (1 if token[0] == "(" else -1), 0)
        if not depth:
            end = (_REST_OF_LINE.match(text, token.end()) or token).end()
            found.append(CMakeCommand(name, tuple(arguments), text[start:end]))
            name, arguments, start = "", [], end
    return [*found, CMakeCommand("", (), text[start:])] if text[start:] else found
