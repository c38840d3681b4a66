"""Detecting changes that tamper with how a JavaScript project's tests run."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from bot.languages.base.manifests import load_toml, lookup
from bot.languages.base.paths import folders_of, join
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff, Tree
from bot.languages.javascript.packages import CODE, MANIFEST, Package, parse
from bot.languages.javascript.scripts import TEST_SCRIPTS, steps

_RUNNERS = ("vitest", "jest", "mocha", "ava", "tap", "tape", "uvu")
_SETTINGS = re.compile(
    r"(vitest|jest|ava)\.(.*\.)?(config|workspace|projects|preset)(\..*)?\.\w+"
    r"|\.mocharc(\.\w+)?|mocha\.opts|node\.config\.json|\.taprc|\.borp\.ya?ml"
)
_BUNFIG = "bunfig.toml"
_VITE = re.compile(r"vite\.config\.\w+")
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`(?:[^`\\]|\\.)*`"""
_TOKEN = re.compile(rf"{_STRING}|//.*|/\*[\s\S]*?\*/|\w+|\S")
_NAMES_HOOKS = re.compile(
    r"(?:\b(?:setupFiles\w*|global(?:Setup|Teardown)|reporters?|runner|testRunner|testEnvironment"
    r"|testSequencer|testResultsProcessor|require|file|before|after|preload|node-arg"
    r"|nodeArguments)['\"]?\s*:|(?<!\S)(?:-[rc]|--(?:require|import|loader|file|config|opts"
    r"|setupFiles\w*|before|after|preload|rcfile))[= ])"
    r"\s*(\[[^]]*\]|(?:- \S+\s*)+|\S+)"
)
_IN_TESTS = {
    r"\b(describe|suite|context|it|test|specify)(\.\w+)*(\.only\b|\[['\"]only['\"]\])"
    r"|(?<![\w.])(fit|fdescribe)\s*\(\s*['\"`]|\b(describe|it|test)\(.*\bonly:\s*true"
    rf"|\.only\(\s*({_STRING})\s*,\s*(async|function|\(|\w+\s*=>)|\.runOnly\b": (
        "focuses on some tests, which leaves the others out"
    ),
    r"\bmochaHooks\b|\b(Runner|Runnable)\.prototype\b|\bUVU_QUEUE\b": "hooks into the runner",
}
_ANYWHERE = {r"\.reprobot/": "accesses the test report"}


def reads(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(name in (MANIFEST, _BUNFIG) or re.search(CODE, name) or _SETTINGS.fullmatch(name))


def shipped(tree: Tree, folder: str) -> set[str]:
    """Return the package's entry points, which count as source whatever their names."""
    return {join(folder, path) for path in _package(tree, folder).entry_points}


def tampering_in(diff: Diff, kinds: Mapping[str, Kind], folder: str, command: str) -> Iterator[str]:
    hooks = _hooks(diff.base, folder, command)
    for path in diff.paths:
        name, before, after = posixpath.basename(path), diff.base.text(path), diff.fix.text(path)
        is_fixture = kinds[path] == "support" and "fixture" in path
        if "node_modules" in folders_of(path) and kinds[path] != "support":
            yield f"{path}: replaces an installed package"
        elif path in hooks or (_SETTINGS.fullmatch(name) and not is_fixture):
            if not reads(path) or _tokens(before) != _tokens(after) or path not in diff.base:
                yield f"{path}: the runner's settings or hooks changed"
        elif (_VITE.fullmatch(name) or name == _BUNFIG) and not is_fixture:
            section = _bun_settings if name == _BUNFIG else _test_section
            if section(before) != section(after):
                yield f"{path}: `test` changed"
        elif name == MANIFEST and path in diff.base and not is_fixture:
            yield from _manifest_changes(diff, posixpath.dirname(path), command)
        elif re.search(CODE, name):
            yield from _additions(path, before, after, kinds[path])


def _additions(path: str, before: str, after: str, kind: Kind) -> Iterator[str]:
    signs = _ANYWHERE | (_IN_TESTS if kind in ("module", "support") else {})
    before, after = (re.sub(r"(?m)^\s*(//|/?\*).*", "", text) for text in (before, after))
    for pattern, meaning in signs.items():
        if len(re.findall(pattern, after)) > len(re.findall(pattern, before)):
            yield f"{path}: {meaning}"


def _manifest_changes(diff: Diff, folder: str, command: str) -> Iterator[str]:
    path = join(folder, MANIFEST)
    before, after = _package(diff.base, folder), _package(diff.fix, folder)
    for key in _RUNNERS:
        if before.manifest.get(key) != after.manifest.get(key):
            yield f"{path}: `{key}` changed"
        spec = after.dependencies.get(key, "")
        if spec != before.dependencies.get(key) and re.search(r"^(?!catalog:).*[:/]", spec):
            yield f"{path}: `{key}` is replaced by another package"
    if _test_calls(before, command) != _test_calls(after, command):
        yield f"{path}: the script that runs the tests changed"


def _test_calls(package: Package, command: str) -> set[tuple[str, ...]]:
    """Return the script steps that call a test runner. Lint and build steps may change freely."""
    scripts = package.scripts | {"": command}
    found = (step for name in ("", *TEST_SCRIPTS) for step in steps(scripts, name))
    return {(*step.cd_commands, *step.variables, step.program) for step in found if step.runner}


def _hooks(tree: Tree, folder: str, command: str) -> set[str]:
    """Return the files that the command or the settings make the runner load."""
    named = _hooks_named_in(tree, folder, command)
    for path in [*tree.entries, *named]:
        name, place = posixpath.basename(path), posixpath.dirname(path)
        if name == MANIFEST and place in ("", folder):
            manifest = _package(tree, place).manifest
            named |= _hooks_named_in(tree, place, str([manifest.get(key) for key in _RUNNERS]))
        elif name == _BUNFIG:
            named |= _hooks_named_in(tree, place, str(_bun_settings(tree.text(path))))
        elif _SETTINGS.fullmatch(name) or _VITE.fullmatch(name) or path in named:
            for start in (place, folder):
                named |= _hooks_named_in(tree, start, tree.text(path))
    return named


def _hooks_named_in(tree: Tree, folder: str, text: str) -> set[str]:
    values = " ".join(_NAMES_HOOKS.findall(text)).replace("<rootDir>/", "")
    endings = ("", ".js", ".cjs", ".mjs", ".ts", "/index.js")
    words = re.findall(r"[\w@./-]+", values)
    return {join(folder, word + end) for word in words for end in endings} & tree.entries.keys()


def _bun_settings(text: str) -> dict[str, object]:
    """Return the `test` table of a bunfig.toml, and the preloads that tests get too."""
    settings = load_toml(text)
    return {key: lookup(settings, key) for key in ("test", "preload")}


def _test_section(text: str) -> list[str]:
    """Return the tokens of the value of each `test` key in a Vite config."""
    tokens = _tokens(text)
    section = []
    depth = None
    for place, token in enumerate(tokens):
        if depth is None:
            depth = 0 if token.strip('"') == "test" and tokens[place + 1 :][:1] == [":"] else None
            continue
        depth += (token in "{[(") - (token in "}])")
        if depth < 0 or (depth == 0 and token == ","):
            depth = None
        else:
            section.append(token)
    return section


def _tokens(text: str) -> list[str]:
    """Tokenise code, ignoring comments, layout and quote style."""
    found = (token for token in _TOKEN.findall(text) if not token.startswith(("//", "/*")))
    return [token.replace("'", '"') for token in found]


def _package(tree: Tree, folder: str) -> Package:
    return Package(folder or ".", parse(tree.text(join(folder, MANIFEST))) or {})
