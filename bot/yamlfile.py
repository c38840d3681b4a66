"""Reading YAML: our own settings, with the line and cause of each mistake, and other tools'."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from bot.patterns import unquoted
from bot.text import decode, encoding_warnings

_DEEPEST = 5
_TOO_DEEP = "this is nested too deeply"
_ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u3000\ufeff]"
# Only where YAML needs a space: in the indentation, after a dash, and around a key's colon.
_MISPLACED_SPACE = rf"[ -]*(([^\s:#]+:)?{_ODD_SPACE}|[a-z_]+{_ODD_SPACE}+:)"
# These are valid inside a block of text, so they are reported only alongside an error.
_TYPOS = {
    r"```": "this is Markdown's code fence. Remove the line.",
    r"[ -]*[a-z_]+:[^\s/:]+\s*$": "if this is a key, put a space after the colon.",
}
# What PyYAML says, and the usual reason for it.
_ADVICE = {
    r"alias": "Put quotes around a value that begins with `*`",
    r"character '\\t'": "Use spaces in place of the tab",
    r"cannot start any token|a tag|an anchor": "Put quotes around a value that begins with a sign",
    r"escape": "Put single quotes around a value that has a backslash",
    r"quoted scalar": "Close the quote",
    r"a flow|found '<scalar>'": "Put quotes around a value that has brackets, braces or quotes",
    r"values are not allowed": "Check the indentation, or put quotes around a value that has `: `",
    r"a block|simple key": "Check the indentation, and that each key has `: ` after it",
}


class YamlError(Exception):
    """The text is not YAML that can be read. `YamlFile`'s message names the file and line."""


def load_yaml(text: str) -> Any:
    """Parse another tool's file, whose mistakes are not ours to explain. Scalars stay strings."""
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise YamlError(str(error)) from None


class YamlFile:
    """One document, in which every scalar stays a string, so `3.10` and `no` mean what they say.

    With `has_secrets`, no message quotes the file. With `last_key_wins`, a key that is set twice
    gets a warning in place of an error.
    """

    def __init__(
        self, data: bytes, name: str, *, has_secrets: bool = False, last_key_wins: bool = False
    ) -> None:
        self._name, self._text = name, decode(data)
        self._has_secrets, self._last_key_wins = has_secrets, last_key_wins
        self._values: dict[tuple[yaml.Node, int], Any] = {}
        self._odd_spaces = self._at_each(
            _MISPLACED_SPACE, "this has a no-break space, or the like. Type a plain space there."
        )
        self.warnings = [*encoding_warnings(data, name), *self._odd_spaces]
        self._root = self._compose()
        self.value: Any = self._plain(self._root, 0) or {} if self._root else {}

    def at(self, location: Sequence[int | str], message: str) -> str:
        """Prefix the message with the file, and the line to which those keys and indexes lead."""
        node, line = self._root, self._root.start_mark.line if self._root else 0
        for step in location:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                node = node.value[step]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node, line = value, key.start_mark.line
        return self._at_line(line, message)

    def explain(self, *mistakes: str) -> str:
        """List the mistakes, after any typo that may have caused them."""
        typos = (each for sign, said in _TYPOS.items() for each in self._at_each(sign, said))
        return "\n".join([*self._odd_spaces, *typos, *mistakes])

    def _compose(self) -> Any:
        try:
            documents = [n for n in yaml.compose_all(self._text, yaml.BaseLoader) if n.value != ""]
        except yaml.MarkedYAMLError as error:
            is_unclosed = "quoted scalar" in (error.context or "")
            mark = error.context_mark if is_unclosed else error.problem_mark
            raise self._error(mark.line if mark else 0, self._describe(error)) from None
        except yaml.reader.ReaderError as error:
            line = self._text.count("\n", 0, error.position)
            problem = f"this has a control character (U+{error.character:04X}). Save plain text"
            raise self._error(line, problem) from None
        except RecursionError:
            lines = self._text.split("\n")
            raise self._error(lines.index(max(lines, key=len)), _TOO_DEEP) from None
        if documents[1:]:
            problem = "this begins a second document. Remove the `---` above it"
            raise self._error(documents[1].start_mark.line, problem)
        return documents[0] if documents else None

    def _describe(self, error: yaml.MarkedYAMLError) -> str:
        said = ", ".join(filter(None, [error.context, error.problem]))
        advice = next((f". {text}" for sign, text in _ADVICE.items() if re.search(sign, said)), "")
        return f"not valid YAML{'' if self._has_secrets else f' ({said})'}{advice}"

    def _plain(self, node: yaml.Node, depth: int) -> Any:
        """Convert a node, once however many aliases lead to it."""
        if depth > _DEEPEST:
            raise self._error(node.start_mark.line, _TOO_DEEP)
        if (node, depth) not in self._values:
            self.warnings += (
                self._at_line(node.start_mark.line, each) for each in _value_warnings(node)
            )
            self._values[node, depth] = self._convert(node, depth + 1)
        return self._values[node, depth]

    def _convert(self, node: yaml.Node, depth: int) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return "" if node.style is None and node.value in ("~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, depth) for item in node.value]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(line, "put quotes around a value that begins with `{` or `[`")
            if key.value in mapping:
                problem = f"{'this key' if self._has_secrets else f'`{key.value}`'} is set twice"
                if not self._last_key_wins:
                    raise self._error(line, problem)
                self.warnings.append(self._at_line(line, f"{problem}. The last is used."))
            mapping[key.value] = self._plain(value, depth)
        return mapping

    def _error(self, line: int, problem: str) -> YamlError:
        return YamlError(self.explain(self._at_line(line, f"{problem}.")))

    def _at_each(self, pattern: str, message: str) -> list[str]:
        lines = enumerate(self._text.split("\n"))
        found = [index for index, line in lines if re.match(pattern, line)]
        return [self._at_line(index, message) for index in found[:3]]

    def _at_line(self, index: int, message: str) -> str:
        return f"{self._name}, line {index + 1}: {message}"


def _value_warnings(node: yaml.Node) -> Iterator[str]:
    """Yield each way in which YAML reads this value differently from a person."""
    if node.tag.startswith("!"):
        yield "YAML drops a word that begins with `!`. Put quotes around the value."
    if isinstance(node, yaml.ScalarNode) and not node.style:
        inner = unquoted(node.value)
        if inner != node.value.strip() and node.value.strip()[0] not in inner:
            yield "YAML does not take curly quotes for quotes. Use straight ones."
