"""Small edits that make a file's changed code wrong, to see whether a test would notice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from bot.languages.base.grammar import Dialect, node_text
from bot.languages.changed.branches import condition_of, is_in_message, is_literal
from bot.languages.changed.sites import function_of, statement_of
from bot.languages.changed.tokens import STRING, TokenDiff, ancestors, is_comment, is_docstring

_OPERATIONS = re.compile(
    r"binary(_\w+)?|(boolean|comparison)_operator|(augmented|compound|operator)_assignment\w*"
    r"|assignment_(statement|expression)"
)
_SWAPS = {
    "==": ("!=",),
    "!=": ("==",),
    "===": ("!==",),
    "!==": ("===",),
    "<": (">=",),
    ">": ("<=",),
    "<=": (">", "=="),
    ">=": ("<", "=="),
    "and": ("or",),
    "or": ("and",),
    "&&": ("||",),
    "||": ("&&",),
    "+": ("-", "*"),
    "-": ("+", "*"),
    "*": ("+", "-"),
    "/": ("*", "-"),
    "//": ("*", "-"),
    "%": ("*", "-"),
    "+=": ("-=", "*="),
    "-=": ("+=", "*="),
    "true": ("false",),
    "false": ("true",),
    "True": ("False",),
    "False": ("True",),
}
"""What a token may become. The second is used if the first only undoes the change."""
_NOT_VALUES = re.compile(r"type\w*|\w+_type|import\w*|export_clause|attribute_item")
_EFFECTS = re.compile(r"(\w+_)?call(_expression)?|method_invocation|await\w*")
_JUMPS = re.compile(r"(raise|throw|break|continue|fallthrough)_statement")
_ASSIGNMENTS = ("assignment", "assignment_expression", "variable_declarator")
_LONG_STRING = re.compile(r"""(["'`])(?:XX)?+[^\s"'`]{16,}\1""")
_NULL = re.compile(r"none|null|nil|undefined")
_LOGGING = re.compile(r"(?i)[\w.$:>-]*\b_?(log(ger|ging)?|debug|trace|console)\b")


@dataclass(frozen=True)
class Mutation:
    start: int
    end: int
    text: bytes
    line: int
    summary: str
    """What is different, such as "`<` is `>=`"."""
    site: int | None
    """The offset of the statement that has to run for it to matter, if that can be probed."""
    is_logic: bool
    """Whether it is in a function that does more than return a constant."""

    def applied_to(self, data: bytes) -> bytes:
        return data[: self.start] + self.text + data[self.end :]


def mutations_of(diff: TokenDiff) -> list[Mutation]:
    """Return the mutations of the new tokens or, if there are none, of the rest of their lines.

    None merely undoes the change, or rewords a message.
    """
    return [*_mutations(diff)] or [*_mutations(replace(diff, by_whole_lines=True))]


def _mutations(diff: TokenDiff) -> Iterator[Mutation]:
    dialect = diff.dialect
    for node in diff.changed_nodes():
        for target, texts, summary in _edits(diff, node):
            if any(_NOT_VALUES.fullmatch(each.type) for each in ancestors(target)):
                continue
            for text in texts:
                if not diff.restores_old(target, text.encode()):
                    statement = statement_of(dialect, target)
                    yield Mutation(
                        start=target.start_byte,
                        end=target.end_byte,
                        text=text.encode(),
                        line=target.start_point[0] + 1,
                        summary=summary or _replaced(node_text(target), text),
                        site=statement.start_byte if statement else None,
                        is_logic=_is_logic(dialect, target),
                    )
                    break


def _edits(diff: TokenDiff, node: Node) -> Iterator[tuple[Node, tuple[str, ...], str]]:
    """Yield each node to replace, the texts to choose from, and any summary."""
    dialect = diff.dialect
    condition = condition_of(node)
    if condition and diff.is_changed(condition) and not condition.type.startswith("let_"):
        code = node_text(condition)
        for form, result in ((dialect.never, "never"), (dialect.always, "always")):
            forced = form.replace("CODE", code)
            is_bracketed = condition.type in ("parenthesized_expression", "condition_clause")
            text = f"({forced})" if is_bracketed else forced
            yield condition, (text,), f"the condition {_quoted(code)} {result} holds"
    if _is_dispensable(dialect, node):
        yield node, (dialect.no_statement,), f"{_quoted(node_text(node))} is left out"
    value = _value_of(node) if dialect.null else None
    if value and diff.is_changed(value) and not (is_literal(value) or _NULL.fullmatch(value.type)):
        yield value, (dialect.null,), ""
    if (not node.child_count or STRING.fullmatch(node.type)) and not is_in_message(node):
        yield node, _other_tokens(node), ""


def _other_tokens(node: Node) -> tuple[str, ...]:
    text, parent = node_text(node), node.parent
    if STRING.fullmatch(node.type):
        found = re.fullmatch(r"""(\w*["'])([^\s"']*["'])""", text)
        is_text = "string" in node.type and not (parent and "import" in parent.type)
        return (f"{found[1]}XX{found[2]}",) if found and is_text else ()
    if is_literal(node) and re.fullmatch(r"(0|[1-9]\d{0,8})(\.\d+)?", text):
        whole, dot, fraction = text.partition(".")
        return tuple(f"{int(whole) + step}{dot}{fraction}" for step in (1, 2))
    if text.lower() in ("true", "false"):
        return _SWAPS.get(text, ())
    if not (parent and _OPERATIONS.fullmatch(parent.type)) or node.is_named:
        return ()
    # A whole condition is forced both ways, which says more than its opposite would.
    around = [each for each in ancestors(parent.parent) if "parenthesized" not in each.type]
    is_condition = bool(around) and condition_of(around[0]) in (parent, parent.parent)
    return () if is_condition and text not in ("and", "or", "&&", "||") else _SWAPS.get(text, ())


def _is_dispensable(dialect: Dialect, node: Node) -> bool:
    """Check whether a statement is a call or a jump, without which the code still compiles."""
    if not (node.parent and node.parent.type in dialect.blocks.split()):
        return False
    inner = node.named_children[0] if node.type == "expression_statement" else node
    is_call = _EFFECTS.fullmatch(inner.type) and not _LOGGING.match(node_text(node))
    return bool(_JUMPS.fullmatch(node.type) or is_call)


def _value_of(node: Node) -> Node | None:
    """Return the value that a node returns or assigns."""
    if node.type in ("return_statement", "return") and node.named_child_count:
        return node.named_children[0]
    if node.type in _ASSIGNMENTS:
        return node.child_by_field_name("right") or node.child_by_field_name("value")
    return None


def _is_logic(dialect: Dialect, node: Node) -> bool:
    function = function_of(dialect, node)
    body = function.child_by_field_name("body") if function else None
    while body and not is_literal(body):
        parts = [c for c in body.named_children if not (is_comment(c) or is_docstring(c, dialect))]
        if len(parts) != 1:
            return True
        body = parts[0]
    return False


def _replaced(old: str, new: str) -> str:
    is_alike = _quoted(old) == _quoted(new)
    return f"{_quoted(old)} is {'different' if is_alike else _quoted(new)}"


def _quoted(code: str) -> str:
    """Shorten code. A long string is left out whole, since part of a secret cannot be redacted."""
    words = " ".join(_LONG_STRING.sub(r"\1…\1", code).split())
    return f"`{words if len(words) <= 60 else words[:59] + '…'}`"
