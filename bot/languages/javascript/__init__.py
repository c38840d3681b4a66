"""JavaScript and TypeScript, installed by npm, pnpm, Yarn or Bun."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bot.languages.base.language import (
    Language,
    Lazy,
    Linter,
    PackageManager,
    Patterns,
    RunnerEntry,
)
from bot.languages.javascript.grammar import JAVASCRIPT, TSX, TYPESCRIPT

_FILES = r"\.([cm]?[jt]sx?|vue|svelte)$"


def _signs(name: str) -> tuple[tuple[str, str], ...]:
    """Return the signs that a package.json script runs the tool. A dependency is not enough."""
    call = rf'(?<!extends)": *"([^"\n]*[ ;&])?{name}[ "]'
    return ((r"package\.json", rf'(?s)"scripts"\s*:\s*{{.*?{call}'),)


def _called(name: str) -> str:
    """Return a regex for a call of a program, whose name may also be an ordinary argument."""
    launcher = r"(npx|bunx?|pnpm|yarn|npm exec|c8|nyc|(cross-)?env|xvfb-run)( [^\s;&|]+)*? "
    start = rf"(^|[;&|(] *)(\w+=\S* )*|(?<![^\s/]){launcher}"
    return rf"(({start}){name}|node_modules/(\.bin/{name}|{name}/(bin|cli)\S*))(?!\S)"


def _adapt_biome(tool: Linter, files: Mapping[str, str]) -> Linter:
    """Leave formatting unchecked if the repository does."""
    if re.search(r"biome (check|ci|format)", files["package.json"]):
        return tool
    return replace(tool, command=tool.command.replace("biome check", "biome lint"))


def _adapt_tsc(tool: Linter, files: Mapping[str, str]) -> Linter:
    """Follow references: a tsconfig.json with only those has no files, and always passes."""
    if not re.search(r'"references"\s*:\s*\[\s*[^]\s]', files["tsconfig.json"]):
        return tool
    return replace(tool, command=tool.command.replace("--noEmit", "--build"))


_LINTERS = (
    Linter(
        "prettier",
        "prettier --write {files}",
        _FILES,
        _signs("prettier"),
        formats=True,
        exit_codes=(0,),
    ),
    Linter("eslint", "eslint --no-color {files}", _FILES, _signs("eslint")),
    Linter("xo", "xo --reporter=stylish {files}", _FILES, _signs("xo")),
    Linter("standard", "standard {files}", r"\.[cm]?jsx?$", _signs("standard")),
    Linter(
        "biome",
        "biome check --reporter=github {files}",
        _FILES,
        _signs("biome"),
        adapt=_adapt_biome,
    ),
    Linter("oxlint", "oxlint --format=unix {files}", _FILES, _signs("oxlint")),
    Linter(
        "tsc",
        "tsc --noEmit --pretty false",
        r"\.[cm]?tsx?$",
        ((r"tsconfig\.json", ""),),
        exit_codes=(0, 1, 2),
        adapt=_adapt_tsc,
    ),
)


LANGUAGE = Language(
    name="JavaScript",
    suffixes="js jsx mjs cjs ts tsx mts cts vue svelte coffee",
    interpreters=("node",),
    patterns=Patterns(
        likely_tests=r"test\.[cm]?[jt]sx?",
        unindexed=r"(^|/)(node_modules|bower_components|\.yarn)/|[.-]min\.(js|css)$",
        tool_settings=r"(?i:gulpfile|gruntfile)\.\w+",
        type_stubs=r"\.d\.ts$",
        c_style=r"\.[cm]?[jt]sx?$",
        skips=r"\b(it|test|describe|suite|this|t)\.(skip|todo|skipIf|failing)\b|\bx(it|describe|test)\("
        r"|\bskip: *[^f\s]",
        retries=r"\bretryTimes\b|\.retries\(|\bretr(y|ies): *\d",
        assertions=r"\bexpect\(|\.should\b",
        frameworks="vitest|jest|mocha",
        missing_names=r"(\w+)\)? is not (?:defined|a function|a constructor)"
        r"|(?:Cannot find module|export named) '(?:[^']*/)?(\w+)",
        extension_builds=r"gypfile|node-gyp|napi",
    ),
    package_managers=(
        PackageManager(
            manifests=("package.json",),
            locks=("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"),
            settings=(
                *("pnpm-workspace.yaml", ".pnpmfile.cjs", ".npmrc", ".yarnrc", ".yarnrc.yml"),
                *(".nvmrc", ".node-version"),
            ),
            declared=Lazy("javascript.packages:declared"),
            audit=Lazy("javascript.audit:NpmAudit"),
        ),
        PackageManager(
            ("deno.json*",), ("deno.lock", "bun.lock*"), ("bunfig.toml", ".bun-version")
        ),
    ),
    recipe=Lazy("javascript.recipe"),
    programs=("node", "npm"),
    leftovers=("node_modules/",),
    runners={
        "vitest": RunnerEntry(
            Lazy("javascript.runner:Vitest"), r"(?<![^\s/])vitest(\.m?js)?(?!\S)"
        ),
        "jest": RunnerEntry(
            Lazy("javascript.runner:Jest"),
            r"(?<![^\s/])(jest(\.js)?|(react-scripts|craco) test)(?!\S)",
        ),
        "mocha": RunnerEntry(
            Lazy("javascript.runner:Mocha"), r"(?<![^\s/])(_|ts-)?mocha(\.js)?(?!\S)"
        ),
        "node": RunnerEntry(
            Lazy("javascript.runner:NodeTest"),
            rf"(?<![^\s/])(node|tsx)( [^\s;&|]+)* --test(?!\S)|{_called('borp')}",
        ),
        "ava": RunnerEntry(Lazy("javascript.runner:Ava"), _called("ava")),
        "node-tap": RunnerEntry(Lazy("javascript.runner:NodeTap"), _called("tap")),
        "tape": RunnerEntry(Lazy("javascript.runner:Tape"), _called("tape")),
        "uvu": RunnerEntry(Lazy("javascript.runner:Uvu"), _called("uvu")),
        "bun": RunnerEntry(Lazy("javascript.runner:Bun"), r"(?<![^\s/])bun( -\S+)* test(?!\S)"),
    },
    test_step=r"(npm|pnpm|yarn|bun)( -\S+)*( run(-script)?)? "
    r"(t|\S*test\S*|(?<=run )ci|cover\S*|unit)( |$)",
    build_step=r"(npm|pnpm|yarn|bun)( run)? (build|compile|generate|codegen)\S*$",
    remedies=(
        (
            r"(?i)(?:\bengine\b|require[sd]|unsupported)[^\n]{0,80}?\bnode\b[^\n\d]{0,60}([1-9][0-9])\b",
            r"versions: {node: \1}",
        ),
    ),
    # Each October, that year's even version becomes the one with long-term support.
    usual_version=lambda day: ("node", str(max(2 * (day.year - 2014 + (day.month > 10)), 14))),
    resolve_before="npm_config_before",
    test_programs=("vitest", "jest", "mocha", "ava", "tape", "uvu", "jasmine", "karma"),
    test_signs=r"\b(JEST_WORKER_ID|NODE_TEST_CONTEXT|__vitest_\w+|TAP_CHILD_ID|UVU_[A-Z]+)\b"
    r"|\benv\.(VITEST|TAP\b)|\b(typeof |global(This)?\.)(describe|jest|vi|beforeEach)\b"
    r"|\bglobal(This)?\.(it|test|expect)\b",
    introspection=r"(\b(e|err|error)|\))\.stack\b|\bprocess\.(argv|execArgv|env|title)\b"
    r"|\brequire\.(main|cache)\b|\bmodule\.parent\b|\bimport\.meta\.env\b",
    equality=("valueOf", "asymmetricMatch"),
    linters=_LINTERS,
    program_folders=("node_modules/.bin",),
    grammars=(JAVASCRIPT, TYPESCRIPT, TSX),
    folder_modules=("index",),
)
