"""JavaScript and TypeScript, installed by npm, pnpm or Yarn."""

from bot.languages.base.language import Language, Lazy, PackageManager, Patterns, RunnerEntry
from bot.languages.javascript.grammar import JAVASCRIPT, TSX, TYPESCRIPT
from bot.languages.javascript.linters import LINTERS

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
        skips=r"\b(it|test|describe|suite|this|t)\.(skip|todo|skipIf)\b|\bx(it|describe|test)\("
        r"|\bskip: *[^f\s]",
        retries=r"\bretryTimes\b|\.retries\(|\bretr(y|ies): *\d",
        assertions=r"\bexpect\(|\.should\b",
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
        PackageManager(("deno.json*",), ("deno.lock", "bun.lock*"), ("bunfig.toml",)),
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
            Lazy("javascript.runner:NodeTest"), r"(?<![^\s/])(node|tsx)( [^\s;&|]+)* --test(?!\S)"
        ),
    },
    test_programs=("vitest", "jest", "mocha", "ava", "tape", "jasmine", "karma"),
    linters=LINTERS,
    program_folders=("node_modules/.bin",),
    grammars=(JAVASCRIPT, TYPESCRIPT, TSX),
    folder_modules=("index",),
)
