"""One small project with a bug, written for each runner, and a real sandbox to prove it in."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Dialect:
    script: str
    installs: dict
    imports: str
    before: str
    is_module: bool = False

    def source(self, add="Math.abs(a) + b", more=""):
        export = "export const " if self.is_module else "exports."
        return f"{export}add = (a, b) => {add};\n" + (f"{export}{more};\n" if more else "")

    def tests(self, body, names="add", origin="../calc.js"):
        if self.is_module:
            head = f"import assert from 'node:assert';\nimport {{ {names} }} from '{origin}';"
        else:
            head = f"const assert = require('assert');\nconst {{ {names} }} = require('{origin}');"
        return f"{head}\n{self.imports}\n{body.replace('BEFORE', self.before)}\n"

    def project(self):
        manifest = {
            "name": "calc",
            "type": "module" if self.is_module else "commonjs",
            "scripts": {"lint": "exit 1", "test": f"npm run lint && {self.script}"},
            "devDependencies": self.installs,
        }
        return {
            "package.json": json.dumps(manifest),
            "calc.js": self.source(),
            "test/calc.test.js": self.tests("it('adds', () => assert.equal(add(1, 2), 3));"),
        }


_VITEST = "import { describe, it, beforeAll } from 'vitest';"
DIALECTS = {
    "vitest": Dialect("vitest --coverage", {"vitest": "4"}, _VITEST, "beforeAll", True),
    "vitest-1": Dialect("vitest run", {"vitest": "1"}, _VITEST, "beforeAll", True),
    "jest": Dialect("jest --bail", {"jest": "30"}, "", "beforeAll"),
    "mocha": Dialect("mocha -b --parallel", {"mocha": "11"}, "", "before", True),
    "mocha-6": Dialect("mocha --reporter dot", {"mocha": "6"}, "", "before"),
    "node": Dialect(
        "node --test", {}, "import { describe, it, before } from 'node:test';", "before", True
    ),
}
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
AWKWARD_CAUSES = {
    "test/early.test.js": "missing_name",
    "test/typo.test.js": "syntax",
    "test/throws.test.js": "other",
}


def awkward_files(dialect):
    return {
        "test/awkward.test.js": dialect.tests(AWKWARD),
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
