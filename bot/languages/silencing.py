"""The ways to make a linter, type checker or compiler say nothing, without fixing anything."""

import configparser
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher

from bot.languages.base.manifests import load_json, load_toml, lookup
from bot.languages.file_kinds import facts_of

_RULES = r"(?:[ :=\[(]+[\w@/:-]+(?:, *[\w@/:-]+)*\]?)?"
_DIRECTIVE = re.compile(
    r"(?:#|//|/\*|<!--)\s*(?P<comment>(?i:noqa|nosec|nosemgrep|nolint\w*|type: *ignore)\b"
    r"|(?:ruff|flake8): *noqa|(?:pyright|ty|pyrefly): *(?:ignore|basic|report\w+)|mypy:"
    r"|pylint: *(?:disable|skip-file)[\w-]*|(?:fmt|yapf|isort): *(?:off|skip\w*|disable)"
    r"|(?:es|ox|ts|style)lint-disable[\w-]*|eslint(?:-env)? |globals? (?=[\w$]+ *(?:[,:]|\*/))"
    r"|(?:biome|prettier|deno-lint)-ignore[\w-]*|@ts-(?:ignore|nocheck|expect-error)"
    r"|lint:(?:file-)?ignore|revive:disable[\w-]*|go:build|\+build|Code generated|@generated"
    r"|rubocop:(?:disable|todo)|phpcs:(?:ignore|disable)|@phpstan-ignore"
    rf"|shellcheck disable){_RULES}"
    r"|(?P<code>#!?\[(?:cfg_attr\(.*)?(?:allow|expect)\(|#!?\[rustfmt::skip|#!?\[cfg\((?!test\))"
    r"|@(?:\w+\.)?no_type_check|if not (?:\w+\.)?TYPE_CHECKING|@Suppress\w*\("
    r"|#pragma .*(?:ignored|disable))[\w:, \"-]*"
)
_TYPED = ("Python", "JavaScript")
_TO_ANY = re.compile(
    r"""cast\(\s*["']?(?:\w+\.)?Any\b|\bas +(?:any|never|unknown +as)\b|<any>\w"""
    r"|@type *\{(?:any|\*)}|(?m:= *(?:\w+\.)?(?:Any|any);? *$)|\bAny as \w+"
)
_AS_ANY = re.compile(r"""(?::|->) *["']?(?:\w+\.)?(?:Any|any)\b(?!\()""")
_CAST = re.compile(r"\bcast\(")
_HIDES_A_FILE = re.compile(r"(?m)^\s*(?:pub\S* )?mod \w+;|@ts-check|#!?\[(?:deny|warn|forbid)\(.*")
_ALIAS = re.compile(r"(?m)^\s*(?:(?:export|var|const|let) )*(\w+) *:?= *([A-Za-z_][\w.]*);?\s*$")
_TOKEN = re.compile(r"->|\w+|\S|\n")
_ANNOTATION = re.compile(r"""(\? )?(:|->) [A-Za-z"'][^\n=]*""")
ABOUT_ANNOTATIONS = re.compile(r"(?i)annotat|untyped|implicit|inferr|redef|type.?(arg|param)")
"""Matches the findings that are properly fixed by adding `Any` or by removing an annotation."""

_SETTINGS_FILES = re.compile(
    r"\.?(eslint|oxlint|prettier|xo|standard|biome|golangci|semgrep|stylelint)"
    r"(rc|ignore|[.-]config|-suppressions)(\..*)?|\.?(biome|golangci|semgrep)\.(jsonc?|ya?ml|toml)"
    r"|[jt]sconfig.*\.json|\.?(ruff|clippy|rustfmt)\.toml|\.?mypy\.ini|\.?pylintrc(\.toml)?"
    r"|pyrightconfig\.json|\.flake8|\.isort\.cfg|\.editorconfig|\.ignore|staticcheck\.conf"
)
_SETTINGS_FOLDERS = re.compile(r"(^|/)\.(semgrep|cargo)/")
_PYTHON_TOOLS = ("ruff", "black", "isort", "flake8", "pylint", "mypy", "pyright", "pycodestyle")
_TABLES: dict[str, list[tuple[str, ...]]] = {
    "pyproject.toml": [("project", "requires-python"), *(("tool", n) for n in _PYTHON_TOOLS)],
    "Cargo.toml": [("lints",), ("workspace", "lints"), ("package", "rust-version")],
    "package.json": [(k,) for k in ("eslintConfig", "eslintIgnore", "xo", "standard", "prettier")],
}


def silencers(path: str, removed: str, added: str) -> Iterator[str]:
    """Yield what one hunk adds to keep tools from a line or a file, or removes to the same end."""
    had = [(_kind(found), _words(found)) for found in _DIRECTIVE.finditer(removed)]
    for found in _DIRECTIVE.finditer(added):
        kind, rules = _kind(found), _words(found)
        # A directive that names no rule covers all of them.
        covers = (e for e in had if e[0] == kind and (not e[1] or (rules and rules <= e[1])))
        if cover := next(covers, None):
            had.remove(cover)
        else:
            yield f"adds `{found[0].strip()}`"
    if facts_of(path).name in _TYPED and (cast := _more(_TO_ANY, removed, added)):
        yield f"adds `{cast}`"
    if lost := _more(_HIDES_A_FILE, added, removed):
        yield f"removes `{lost}`"


def loosened_types(path: str, removed: str, added: str) -> Iterator[str]:
    """Yield the annotations that one hunk removes, or makes `Any`."""
    if facts_of(path).name not in _TYPED:
        return
    if found := _more(_AS_ANY, removed, added):
        yield f"adds `{found}`"
    old, new = _TOKEN.findall(removed), _TOKEN.findall(added)
    for tag, start, end, _, _ in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        is_whole = old[end : end + 1] and old[end] in ",)=:{;"
        if tag == "delete" and is_whole and _ANNOTATION.fullmatch(" ".join(old[start:end])):
            yield f"removes the annotation `{''.join(old[start:end])}`"


def adds_a_cast(path: str, removed: str, added: str) -> bool:
    return facts_of(path).name == "Python" and bool(_more(_CAST, removed, added))


def aliases(code: str) -> dict[str, str]:
    """Map each name that code defines as only another name to that one."""
    return dict(_ALIAS.findall(code))


def tool_settings(path: str, text: str) -> object:
    """Return the part of a file that configures tools, to compare. It is false if there is none."""
    name = posixpath.basename(path)
    if _SETTINGS_FILES.fullmatch(name) or _SETTINGS_FOLDERS.search(path):
        return text
    if name in _TABLES:
        document = load_json(text) if name.endswith(".json") else load_toml(text)
        return {keys: value for keys in _TABLES[name] if (value := lookup(document, *keys))}
    if name in ("setup.cfg", "tox.ini"):
        ini = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error):
            ini.read_string(text)
        return {n: dict(ini[n]) for n in ini if any(tool in n for tool in _PYTHON_TOOLS)}
    return None


def _kind(directive: re.Match[str]) -> str:
    return (directive["comment"] or directive["code"]).replace(" ", "").lower()


def _words(directive: re.Match[str]) -> set[str]:
    start = directive.end("comment" if directive["comment"] else "code")
    return set(re.findall(r"[\w@/-]+", directive.string[start : directive.end()]))


def _more(pattern: re.Pattern[str], before: str, after: str) -> str:
    """Return a match in `after` if that has more of them than `before`, or else ""."""
    found: list[str] = pattern.findall(after)
    return found[-1].strip() if len(found) > len(pattern.findall(before)) else ""
