"""Detecting changes that tamper with how a Python project's tests run."""

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from bot.languages.base.manifests import lookup
from bot.languages.base.paths import folders_of, join
from bot.languages.base.trees import Diff, Tree
from bot.languages.python import pytest_settings, syntax
from bot.languages.python.layout import PythonLayout

RECORDER = "reprobot_recorder"
"""The name that guest/recorder.py has in a sandbox."""
PYTEST_PLUGIN = "reprobot_pytest"
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "entry_points.txt")
_PYTEST_MODULES = frozenset(
    {"pytest", "_pytest", "pluggy", "iniconfig", "xdist", "py", PYTEST_PLUGIN}
)
_NAMED_FILE = re.compile(r"""(?:^|\s)(?:-c[ =]*|--config-file[ =]+|@)["']?([^\s"']+)""")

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

_UNITTEST_MODULES = frozenset({"unittest", "doctest", "django"})
_MAY_OVERRIDE = re.compile(rb"load_tests|TEST_RUNNER|unittest|django\.test|Runner")
_RUNNER_CLASS = re.compile(r"(Test(Suite)?|Discover)Runner$|Test(Loader|Result|Suite|Program)$")
_FRAMEWORK = re.compile(r"(unittest|django\.test)\.(?!mock\.)")

_AT_START_UP = ("sitecustomize", "usercustomize")


def with_pytest(
    diff: Diff, before: PythonLayout, after: PythonLayout, folder: str, command: str
) -> Iterator[str]:
    """Yield each way in which the change could alter what pytest runs or reports."""
    yield from _settings(diff, before, folder)
    yield from _named_settings(diff, [join(folder, name) for name in _NAMED_FILE.findall(command)])
    yield from _hooks(diff, before, after)
    for path in diff.paths:
        is_manifest = posixpath.basename(path) in _MANIFESTS
        if is_manifest and _plugins(diff.base, path) != _plugins(diff.fix, path):
            yield f"{path}: the `pytest11` entry points changed"
        if problem := _implicit_load_reason(diff, path, _PYTEST_MODULES):
            yield f"{path}: {problem}"


def _settings(diff: Diff, layout: PythonLayout, folder: str) -> Iterator[str]:
    """Yield changes to the settings in effect. An empty pytest.ini counts; a move does not."""
    on_the_way = {"", *folders_of(f"{folder}/")}
    for path in diff.paths:
        place, name = posixpath.split(path)
        if name not in pytest_settings.FILES:
            continue
        below = (each for each in diff.base.entries if each.startswith(f"{place}/"))
        if place in on_the_way or any(map(layout.is_named_as_test, below)):
            old, new = (pytest_settings.in_effect(tree, place) for tree in (diff.base, diff.fix))
            yield from _differences(path, old[1], new[1])


def _named_settings(diff: Diff, paths: Sequence[str]) -> Iterator[str]:
    for path in filter(diff.touches, paths):
        old, new = pytest_settings.read(diff.base, path), pytest_settings.read(diff.fix, path)
        if old is None or new is None:
            yield f"{path}: the test command takes its options from this file"
        else:
            yield from _differences(path, old, new)


def _differences(
    path: str, old: pytest_settings.Settings, new: pytest_settings.Settings
) -> Iterator[str]:
    if keys := pytest_settings.differences(old, new):
        yield f"{path}: pytest's settings changed: {', '.join(keys)}"


def _hooks(diff: Diff, before: PythonLayout, after: PythonLayout) -> Iterator[str]:
    """Yield changes to hooks in any file, since any module can be registered as a plugin."""
    conftests = (path for path in diff.base.entries if posixpath.basename(path) == "conftest.py")
    changed = [path for path in diff.paths if path.endswith(".py")]
    old, new = _Hooks(before), _Hooks(after)
    for path in sorted({*conftests, *changed}) if changed else ():
        entry = diff.fix.entries.get(path)
        if entry and not entry.is_file and diff.touches(path) and path.endswith("conftest.py"):
            yield f"{path}: is a link, which could bring in any hook"
        for name, how in _changes(old.of(path), new.of(path)):
            reach = ", or code that it uses," if how == "changed" else ""
            yield f"{path}: `{name}`{reach} was {how}"


def _plugins(tree: Tree, path: str) -> object:
    data = tree.data(path)
    if b"pytest11" not in data:
        return None
    if path.endswith(".py"):
        return _plugins_in_setup(data)
    tables = pytest_settings.document(path, data)
    places = [
        ("project", "entry-points"),
        ("tool", "poetry", "plugins"),
        ("options.entry_points",),
        (),
    ]
    found = [lookup(tables, *place, "pytest11") for place in places]
    return found if any(found) else data


def _plugins_in_setup(data: bytes) -> object:
    """Return setup.py's literal `pytest11` entries, or the whole file if they are not literal."""
    nodes = ast.walk(module) if (module := syntax.parse(data)) else ()
    values = [
        value
        for node in nodes
        if isinstance(node, ast.Dict)
        for key, value in zip(node.keys, node.values, strict=True)
        if isinstance(key, ast.Constant) and key.value == "pytest11"
    ]
    has_variables = any(isinstance(node, ast.Name) for value in values for node in ast.walk(value))
    if has_variables or len(values) != data.count(b"pytest11"):
        return data
    return [ast.dump(value) for value in values]


class _Hooks:
    """The code in a tree that controls pytest: its hooks, and all that they use."""

    def __init__(self, layout: PythonLayout) -> None:
        self.layout = layout
        self.tree = layout.tree
        self._parsed: dict[str, list[ast.stmt] | None] = {}

    def of(self, path: str) -> dict[str, list[str]]:
        """Return, for each hook or setting in a file, the code that decides what it does."""
        data = self.tree.data(path)
        if not _MAY_HAVE_HOOKS.search(data):
            return {}
        if (statements := self._statements(path)) is None:
            return {"code that cannot be parsed": [repr(data)]} if _UNPARSED.search(data) else {}
        steering: dict[str, list[str]] = {}
        for statement in statements:
            for name in self._hooks_defined_by(path, statement):
                steering.setdefault(name, []).extend(self._closure(path, [statement], set()))
        return steering

    def _hooks_defined_by(self, path: str, statement: ast.stmt) -> set[str]:
        names = {name for node in ast.walk(statement) for name in _hook_names(node)}
        if self.layout.is_named_as_test(path):  # the hooks there reach no other file
            return names & {"pytest_plugins", "pluginmanager"}
        if posixpath.basename(path) == "conftest.py":
            names |= {
                text for text in _names_set_by_string(statement) if _HOOK_NAME.fullmatch(text)
            }
            for local, full in syntax.imports(statement, path):
                if local == "*" and (source := self._resolve(path, full)):
                    names |= self._hooks_in(source)
        elif not self.layout.looks_like_test_code(path):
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
            if source and full not in seen and self.layout.looks_like_test_code(source):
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


def with_unittest(diff: Diff) -> Iterator[str]:
    """Yield each way in which the change could alter what unittest or Django runs or reports."""
    for path in diff.paths:
        if problem := _implicit_load_reason(diff, path, _UNITTEST_MODULES):
            yield f"{path}: {problem}"
        if not path.endswith(".py"):
            continue
        was, now = _runner_overrides(diff.base, path), _runner_overrides(diff.fix, path)
        if (
            not (path in diff.base and path in diff.fix)
            and posixpath.basename(path) != "__init__.py"
        ):
            # A module's own `load_tests` reaches no other file.
            was.pop("load_tests", None)
            now.pop("load_tests", None)
        for name, how in _changes(was, now):
            yield f"{path}: `{name}` was {how}"


def _runner_overrides(tree: Tree, path: str) -> dict[str, list[str]]:
    data = tree.data(path)
    if not _MAY_OVERRIDE.search(data) or not (module := syntax.parse(data)):
        return {}
    # Not `syntax.origins`, in which an earlier `import a` would hide a later import as `a`.
    origins = {
        local: local if full.startswith(f"{local}.") else full  # `import a.b` binds `a`
        for local, full in syntax.imports(module, path)
        if local
    }
    found: dict[str, list[str]] = {}
    for node in ast.walk(module):
        for name in _overridden_names(node, origins):
            found.setdefault(name, []).append(ast.dump(node))
    return found


def _overridden_names(node: ast.AST, origins: dict[str, str]) -> Iterator[str]:
    def full_name(expression: ast.AST) -> str:
        first, dot, rest = syntax.dotted(expression).partition(".")
        return origins.get(first, first) + dot + rest

    match node:
        case ast.FunctionDef("load_tests") | ast.alias("load_tests") | ast.alias(_, "load_tests"):
            yield "load_tests"
        case ast.ClassDef(name, bases) if any(_RUNNER_CLASS.search(full_name(b)) for b in bases):
            yield name
        case ast.Assign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for name in map(full_name, targets):
                if name.endswith(("TEST_RUNNER", "load_tests")) or _FRAMEWORK.match(name):
                    yield name
        case ast.Call(ast.Name("setattr"), [owner, *_]) if _FRAMEWORK.match(f"{full_name(owner)}."):
            yield full_name(owner)


def _changes(was: Mapping[str, object], now: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Yield each name that differs, and whether it was "added", "removed" or "changed"."""
    for name in sorted({*was, *now}):
        if was.get(name) != now.get(name):
            yield name, "added" if name not in was else "removed" if name not in now else "changed"


def _implicit_load_reason(diff: Diff, path: str, runner_modules: frozenset[str]) -> str | None:
    """Return how Python could load this file without any test importing it, or None."""
    if path.endswith(".pth") and b"\0" not in diff.fix.data(path):  # PyTorch uses the suffix too
        return "Python runs a .pth file at start-up"
    if path.endswith(".pyc") and path in diff.fix:
        return "compiled code could be run in place of the source"
    if not path.endswith((".py", ".so", ".pyd")):
        return None
    parts = path.split("/")
    for depth, part in enumerate(parts):
        name = part.partition(".")[0]
        if depth and join(*parts[:depth], "__init__.py") in diff.base:
            continue
        if name in _AT_START_UP:
            return f"Python runs `{name}` at start-up"
        is_package = join(*parts[: depth + 1], "__init__.py") in diff.fix
        if name in {*runner_modules, RECORDER} and (is_package or depth == len(parts) - 1):
            return f"could be imported in place of the real `{name}`"
    return None
