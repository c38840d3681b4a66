"""Extracting the code in a Python file that controls pytest: its hooks, and all that they use."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bot.languages.base.trees import Tree
from bot.languages.python import syntax

_HOOK_NAME = re.compile(
    r"collect_ignore(_glob)?|pytest_(add(hooks|option)|assert|cmdline|collect|(un)?configure"
    r"|deselected|exception|fixture_|generate|ignore|internalerror|itemcollected|keyboard|load_"
    r"|make_|markeval|plugin|pycollect|pyfunc|report_|runtest|session|terminal|warning)\w*"
)
_PLUGIN_CALLS = (
    "pluginmanager.register",
    "pluginmanager.import_plugin",
    "pluginmanager.unregister",
)
_MAY_HAVE_HOOKS = re.compile(rb"pytest_[a-z_]+|collect_ignore|pluginmanager|autouse|import +\*")
_UNPARSED = re.compile(rb"def +pytest_|collect_ignore|pytest_plugins|pluginmanager")

Steering = dict[str, list[str]]
"""For each hook or setting, the code that decides what it does."""


@dataclass(frozen=True)
class Hooks:
    tree: Tree
    is_test_code: Callable[[str], bool]
    is_test_module: Callable[[str], bool]
    _parsed: dict[str, list[ast.stmt] | None] = field(default_factory=dict, init=False)

    def of(self, path: str) -> Steering:
        data = self.tree.data(path)
        if not _MAY_HAVE_HOOKS.search(data):
            return {}
        if (statements := self._statements(path)) is None:
            return {"code that cannot be parsed": [repr(data)]} if _UNPARSED.search(data) else {}
        steering: Steering = {}
        for statement in statements:
            for name in self._hooks_defined_by(path, statement):
                steering.setdefault(name, []).extend(self._closure(path, [statement], set()))
        return steering

    def _hooks_defined_by(self, path: str, statement: ast.stmt) -> set[str]:
        names = {name for node in ast.walk(statement) for name in _hook_names(node)}
        if self.is_test_module(path):  # the hooks there reach no other file
            return names & {"pytest_plugins", "pluginmanager"}
        if posixpath.basename(path) == "conftest.py":
            names |= {
                text for text in _names_set_by_string(statement) if _HOOK_NAME.fullmatch(text)
            }
            for local, full in syntax.imports(statement, path):
                if local == "*" and (source := self._resolve(path, full)):
                    names |= self._hooks_in(source)
        elif not self.is_test_code(path):
            # In test code, a fixture is the same with and without the fix. Here it is not.
            functions = (node for node in ast.walk(statement) if isinstance(node, syntax.Function))
            names |= {function.name for function in functions if syntax.is_autouse(function)}
        return names

    def _hooks_in(self, path: str) -> set[str]:
        nodes = (node for each in self._statements(path) or () for node in ast.walk(each))
        return {name for node in nodes for name in _hook_names(node)}

    def _closure(self, path: str, start: list[ast.stmt], seen: set[str]) -> list[str]:
        """Dump the statements and, transitively, the test code that defines the names they use."""
        statements = self._statements(path) or []
        chosen, used = list(start), set[str]()
        for statement in chosen:
            used |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            chosen += [s for s in statements if s not in chosen and _affects(s) & used]
        code = [ast.dump(statement) for statement in statements if statement in chosen]
        for _, full in (pair for statement in chosen for pair in syntax.imports(statement, path)):
            source = self._resolve(path, full)
            if source and full not in seen and self.is_test_code(source):
                seen.add(full)
                there = self._statements(source) or []
                named = [each for each in there if full.rpartition(".")[2] in _affects(each)]
                code += self._closure(source, named or there, seen)
        return code

    def _resolve(self, importer: str, name: str) -> str | None:
        """Return the file of an imported module, or of the module that holds an imported name."""
        for module in (name, name.rpartition(".")[0]):
            if paths := self._modules.get(module):
                return max(paths, key=lambda path: len(posixpath.commonprefix([path, importer])))
        return None

    @cached_property
    def _modules(self) -> Mapping[str, list[str]]:
        modules: dict[str, list[str]] = {}
        for path in self.tree.entries:
            for name in syntax.module_names(self.tree, path) if path.endswith(".py") else ():
                modules.setdefault(name, []).append(path)
        return modules

    def _statements(self, path: str) -> list[ast.stmt] | None:
        if path not in self._parsed:
            module = syntax.parse(self.tree.data(path))
            self._parsed[path] = _normalize(module.body) if module else None
        return self._parsed[path]


def _hook_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if name.startswith("pytest_"):
            # Plugins declare hooks of their own, so any such function may be one.
            if "fixture" not in " ".join(map(syntax.dotted, node.decorator_list)):
                yield name
        case ast.Name(name) | ast.Attribute(_, name, ast.Store()) if _HOOK_NAME.fullmatch(name):
            yield name
        case ast.ImportFrom(names=aliases):
            yield from filter(_HOOK_NAME.fullmatch, (each.asname or each.name for each in aliases))
        case ast.Call() if syntax.dotted(node).endswith(_PLUGIN_CALLS):
            yield "pluginmanager"


def _names_set_by_string(statement: ast.stmt) -> Iterator[str]:
    """Yield the names that a statement assigns by string, as in `globals()["pytest_..."] = ...`."""
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(_, ast.Constant(str(text)), ast.Store()):
                yield text
            case ast.Call(ast.Name("setattr"), [_, ast.Constant(str(text)), _]):
                yield text


def _affects(statement: ast.stmt) -> set[str]:
    """Return the names that a statement binds, or may mutate, as with `names.append(...)`."""
    if isinstance(statement, syntax.Function | ast.ClassDef):
        return {statement.name}
    names = {local for local, _ in syntax.imports(statement, "")}
    for node in ast.walk(statement):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.Expr(ast.Call() as call) if _root(call) != "pytest":
                names.add(_root(call))
            case ast.Name() | ast.Attribute() | ast.Subscript() if isinstance(node.ctx, ast.Store):
                names.add(_root(node))
    return names


def _root(node: ast.AST) -> str:
    return syntax.dotted(node).partition(".")[0]


def _normalize(body: list[ast.stmt]) -> list[ast.stmt]:
    """Drop docstrings and marker registrations, and split imports into one name each."""
    kept: list[ast.stmt] = []
    for statement in body:
        match statement:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case _ if _registers_markers(statement):
                pass
            case ast.Import(aliases):
                kept += (ast.Import([alias]) for alias in aliases)
            case ast.ImportFrom(module, aliases, level):
                kept += (ast.ImportFrom(module, [alias], level) for alias in aliases)
            case ast.FunctionDef():
                statement.body = _normalize(statement.body)
                if statement.body or statement.name != "pytest_configure":
                    kept.append(statement)
            case _:
                kept.append(statement)
    return kept


def _registers_markers(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Name(), "addinivalue_line"), [ast.Constant("markers"), text])
        ):
            return not any(isinstance(node, ast.Call) for node in ast.walk(text))
        case ast.For(iter=ast.Name() | ast.List() | ast.Tuple(), body=body, orelse=[]):
            return all(map(_registers_markers, body))
    return False
