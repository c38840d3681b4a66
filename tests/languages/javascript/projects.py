"""One small project with a bug, written for each runner, and a real sandbox to prove it in."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bot.config import Config
from bot.git import Mirror, Remote
from bot.languages.base.results import EVERYTHING, TimeLimits
from bot.languages.dependencies import FILE_RULES
from bot.languages.detect import find_recipe
from bot.languages.runners import runners_for
from bot.proof import Prover
from bot.redaction import Redactor
from bot.store import Database, Journal, RunContext
from bot.workspace import Workspace
from sandbox.local.provider import LocalProvider
from tests.proof.samples import Bench
from tests.repos import Repo

AWKWARD = """
describe('a "b"', () => {
  it('twice', () => {});
  it('twice', () => { throw new Error('\\x1b[31mplain\\x1b[0m'); });
  it('\\\\d+ (\\0)', () => {});
  it.skip('later', () => {});
});
describe('unready', () => {
  BEFORE(() => { throw new Error('no database'); });
  it('waits', () => {});
});
"""
AWKWARD_STATUSES = {
    'test/awkward.test.js::a "b" > twice': "passed",
    'test/awkward.test.js::a "b" > twice[2]': "failed",
    'test/awkward.test.js::a "b" > \\d+ (\\u{0})': "passed",
    'test/awkward.test.js::a "b" > later': "skipped",
    "test/awkward.test.js::unready > waits": "failed",
    "test/calc.test.js::adds": "passed",
}


@dataclass(frozen=True)
class Dialect:
    script: str
    installs: dict
    imports: str
    before: str
    is_module: bool = False
    awkward: str = AWKWARD
    differences: dict = field(default_factory=dict)
    """The statuses in which the runner differs from AWKWARD_STATUSES. None is for no such test."""
    spinning: str = "unnamed"
    """An endless loop's status, or `resumed`, or no result: `named`, `unnamed` or `printed`."""
    ending: str = ""
    plain: str = r"[Ee]rror: plain\n"
    """How the message of `new Error('plain')` starts."""
    pins: dict = field(default_factory=dict)

    @property
    def statuses(self):
        changed = {f"test/awkward.test.js::{k}": v for k, v in self.differences.items()}
        return {test: status for test, status in (AWKWARD_STATUSES | changed).items() if status}

    @property
    def causes(self):
        """Bun reports a failed `beforeAll` as an error of its own."""
        return AWKWARD_CAUSES | ({"test/awkward.test.js": "other"} if "bun" in self.script else {})

    def source(self, add="Math.abs(a) + b", more=""):
        export = "export const " if self.is_module else "exports."
        return f"{export}add = (a, b) => {add};\n" + (f"{export}{more};\n" if more else "")

    def tests(self, body, names="add", origin="../calc.js"):
        if self.is_module:
            head = f"import assert from 'node:assert';\nimport {{ {names} }} from '{origin}';"
        else:
            head = f"const assert = require('assert');\nconst {{ {names} }} = require('{origin}');"
        return f"{head}\n{self.imports}\n{body.replace('BEFORE', self.before)}\n{self.ending}"

    def project(self):
        manifest = {
            "name": "calc",
            "type": "module" if self.is_module else "commonjs",
            "scripts": {"lint": "exit 1", "test": f"npm run lint && {self.script}"},
            "devDependencies": self.installs,
        }
        return {
            "package.json": json.dumps(manifest | self.pins),
            "calc.js": self.source(),
            "test/calc.test.js": self.tests("it('adds', () => assert.equal(add(1, 2), 3));"),
        }


_VITEST = "import { describe, it, beforeAll } from 'vitest';"
# The other runners have no `describe` and `it`, so each file defines them in the runner's terms.
_GROUPS = "let group = ''; const describe = (n, f) => { group = `${n} > `; f(); group = ''; };"
_AVA = f"""{_GROUPS} const it = (n, f) => test(group + n, async (t) => {{ await f(); t.pass(); }});
it.skip = (n) => test.skip(group + n, () => {{}});
const before = (f) => test.beforeEach((t) => t.title.includes('unready') && f());"""
_SUBTESTS = """let t = root, hook = () => {};
const describe = (n, f) => root.test(n, (own) => { t = own; f(); t = root; own.end(); });
const it = (n, f) => { const h = hook; t.test(n, async () => { h(); await f(); }); };
it.skip = (n, f) => t.test(n, { skip: true }, f);
const before = (f) => { hook = f; };"""
_UVU = """let it = uvu.suite(); const before = (f) => it.before(f);
const describe = (n, f) => { const outer = it; it = uvu.suite(n); f(); it.run(); it = outer; };"""
_ONCE = AWKWARD.replace("it('twice', () => {});", "").replace("'twice'", "'twice[2]'")
_PARENTS = {'a "b"': "failed", "unready": "failed"}
_NUL = 'a "b" > \\d+ (\\u{0})'


def ava(version, head, is_module):
    differences = {'a "b" > twice': None}  # AVA refuses a repeated title
    script, imports = "ava --fail-fast --timeout=8s", f"{head}\n{_AVA}"
    return Dialect(
        script,
        {"ava": version},
        imports,
        "before",
        is_module,
        _ONCE,
        differences,
        "failed",
        plain=r"(?s).*message: '.*plain.*',",
    )


def tap(version):
    script, imports = "tap --bail --timeout=15", f"const root = require('tap');\n{_SUBTESTS}"
    return Dialect(
        script,
        {"tap": version},
        imports,
        "before",
        differences=_PARENTS,
        spinning="unloaded",
        plain=r"(Error: )?plain\n",
    )


def bun(version, differences, **options):
    imports = "import { describe, it, beforeAll } from 'bun:test';"
    return Dialect(
        "bun test --bail",
        {},
        imports,
        "beforeAll",
        True,
        AWKWARD.replace("(\\0)", "()"),
        {_NUL: None, 'a "b" > \\d+ ()': "passed"} | differences,
        pins={"packageManager": f"bun@{version}"},
        **options,
    )


DIALECTS = {
    "vitest": Dialect("vitest --coverage", {"vitest": "4"}, _VITEST, "beforeAll", True),
    "vitest-1": Dialect("vitest run", {"vitest": "1"}, _VITEST, "beforeAll", True),
    "jest": Dialect("jest --bail", {"jest": "30"}, "", "beforeAll", spinning="named"),
    "mocha": Dialect(
        "mocha -b --parallel", {"mocha": "11"}, "", "before", True, spinning="resumed"
    ),
    "mocha-6": Dialect("mocha --reporter dot", {"mocha": "6"}, "", "before", spinning="resumed"),
    "node": Dialect(
        "node --test", {}, "import { describe, it, before } from 'node:test';", "before", True
    ),
    "borp": Dialect(
        "borp --coverage --check-coverage",
        {"borp": "0.21"},
        "import { describe, it, before } from 'node:test';",
        "before",
        True,
    ),
    "ava": ava("6", "import test from 'ava';", is_module=True),
    "ava-3": ava("3", "const test = require('ava');", is_module=False),
    "tap": tap("21"),
    "tap-16": tap("16"),
    "tape": Dialect(
        "tape 'test/*.js' | tap-spec",
        {"tape": "5"},
        f"import root from 'tape';\n{_SUBTESTS}",
        "before",
        True,
        differences=dict.fromkeys(_PARENTS, "passed"),
        spinning="resumed",
    ),
    "uvu": Dialect(
        "uvu -b test",
        {"uvu": "0.5"},
        f"import * as uvu from 'uvu';\n{_UVU}",
        "before",
        True,
        differences={'a "b" > later': None},
        spinning="resumed",
        ending="it.run();",
    ),
    "bun": bun("1.5.0", {"unready > waits": None}),
    "bun-1.2": bun("1.2.10", {}, spinning="printed"),
}
AWKWARD_CAUSES = {
    "test/early.test.js": "missing_name",
    "test/typo.test.js": "syntax",
    "test/throws.test.js": "other",
}


def awkward_files(dialect):
    return {
        "test/awkward.test.js": dialect.tests(dialect.awkward),
        "test/early.test.js": dialect.tests("it('new', () => {});", origin="../missing.js"),
        "test/typo.test.js": dialect.tests("it('typo', () => { ) });"),
        "test/throws.test.js": dialect.tests("throw new Error('at the top');"),
    }


@asynccontextmanager
async def detected(folder, files, provider=None):
    """Prepare a project with its detected recipe and no config."""
    repo = Repo(folder / "project", files)
    mirror = await Mirror.open(folder / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    recipe = await find_recipe(mirror, base, Config())
    database = Database(f"sqlite:///{folder}/test.db")
    try:
        run_context = RunContext(database, Journal(database, "test-run"), Redactor())
        provider = provider or LocalProvider(folder / "sandboxes")
        workspace = await Workspace.prepare(
            provider, mirror, base, recipe, run_context, rules=FILE_RULES, repository="calc"
        )
        yield Bench(workspace, Prover(workspace))
    finally:
        database.close()


async def results_of(bench, change, selection=EVERYTHING, seconds=60):
    (runner,) = runners_for(bench.workspace.recipe, Redactor())
    async with bench.workspace.checkout(await bench.tree(change)) as checkout:
        return await runner.run(checkout, selection, TimeLimits(test=seconds), "tests")
