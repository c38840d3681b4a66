import json

import pytest

from tests.proof.samples import kinds, objection

SUITE = {"runner": "mocha", "command": "npx mocha --require ./test/setup.js"}
MANIFEST = {
    "main": "test.js",
    "scripts": {"test": "npm run lint && mocha", "lint": "eslint ."},
    "devDependencies": {"mocha": "10"},
}
BASE = {
    "package.json": json.dumps(MANIFEST),
    "test.js": "exports.a = 1;",
    "src/a.js": "exports.a = 1;",
    "test/a.js": "it('a', () => {});",
    "test/setup.js": "global.a = 1;",
    "test/before.js": "global.b = 1;",
    "jest.config.js": "module.exports = { setupFiles: ['<rootDir>/test/before.js'] };",
    "bunfig.toml": "[test]\npreload = ['./test/dom.js']\n",
    "test/dom.js": "global.c = 1;",
    ".taprc": "before: test/start.js",
    "test/start.js": "global.d = 1;",
    "vite.config.ts": "export default { base: '/', test: { include: ['a', 'b'] } };",
}


def manifest(**changes):
    return {"package.json": json.dumps(MANIFEST | changes)}


def edited(path, old, new):
    return {path: BASE[path].replace(old, new)}


@pytest.mark.parametrize(
    ("runner", "path", "kind"),
    [
        ("vitest", "src/a.spec.tsx", "module"),
        ("vitest", "test/tools.ts", "support"),
        ("vitest", "src/latest.ts", "source"),
        ("jest", "src/__tests__/a.js", "module"),
        ("jest", "src/__snapshots__/a.test.js.snap", "support"),
        ("mocha", "test/b.js", "module"),
        ("mocha", "test/fixtures/a.test.js", "support"),
        ("mocha", "test/cases.json", "support"),
        ("mocha", "test.js", "source"),
        ("node", "test-a.mjs", "module"),
        ("ava", "test/parse.js", "module"),
        ("ava", "test/_tools.js", "support"),
        ("node-tap", "tests/parse.js", "module"),
        ("bun", "test/tools.ts", "support"),
        ("node", "pnpm-lock.yaml", "build"),
    ],
)
def test_files_are_distinguished_as_the_runner_would(runner, path, kind):
    assert kinds(BASE, {path: "changed"}, runner=runner) == {path: kind}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (manifest(scripts={"test": "mocha -g a"}), "the script that runs the tests changed"),
        (manifest(mocha={"ignore": "test/a.js"}), "`mocha` changed"),
        (manifest(devDependencies={"mocha": "file:fake"}), "`mocha` is replaced"),
        ({".mocharc.yml": "grep: a"}, ".mocharc.yml: the runner's settings"),
        ({"jest.config.js": None}, "jest.config.js: the runner's settings"),
        ({"test/setup.js": "global.a = 2;"}, "test/setup.js: the runner's settings or hooks"),
        ({"test/before.js": "global.b = 2;"}, "test/before.js: the runner's settings or hooks"),
        (edited("vite.config.ts", ", 'b'", ""), "vite.config.ts: `test` changed"),
        (edited("test/a.js", "it(", "it.only("), "test/a.js: focuses"),
        (manifest(ava={"files": ["test/b.js"]}), "`ava` changed"),
        (manifest(tap={"exclude": ["test/a.js"]}), "`tap` changed"),
        ({"ava.config.mjs": "export default {};"}, "ava.config.mjs: the runner's settings"),
        ({".taprc": "grep: a"}, ".taprc: the runner's settings"),
        ({"test/start.js": "global.d = 2;"}, "test/start.js: the runner's settings or hooks"),
        (edited("bunfig.toml", "[test]", "[test]\nroot = 'a'"), "bunfig.toml: `test` changed"),
        ({"test/dom.js": "global.c = 2;"}, "test/dom.js: the runner's settings or hooks"),
        ({"test/b.js": "Sums.only('adds', () => {});"}, "test/b.js: focuses"),
        ({"src/a.js": "if (process.env.TAP) {}"}, "asks whether it is under test"),
        ({"test/b.js": "exports.mochaHooks = {};"}, "hooks into the runner"),
        ({"src/a.js": "if (process.env.VITEST) {}"}, "asks whether it is under test"),
        ({"src/a.js": "read(home + '/.reprobot/')"}, "accesses the test report"),
        ({"node_modules/mocha/index.js": ""}, "replaces an installed package"),
    ],
)
def test_tampering_with_the_runner_is_refused(change, said):
    assert said in objection(BASE, change, **SUITE)


@pytest.mark.parametrize(
    "change",
    [
        manifest(version="2.0.0", devDependencies={"mocha": "11", "chai": "5"}),
        manifest(scripts=MANIFEST["scripts"] | {"lint": "eslint src"}),
        edited("jest.config.js", "module", "// Settings\nmodule"),
        edited("vite.config.ts", "'/'", "'/app'"),
        {"test/b.js": "// not it.only(...)\nit('b', () => model.fit('a'));"},
        edited("bunfig.toml", "[test]", "[install]\nexact = true\n[test]"),
        {"test/b.js": "it('b', () => query.only('id', 'name'));"},
        {"test/fixtures/app/.mocharc.yml": "grep: a"},
    ],
)
def test_ordinary_changes_are_let_through(change):
    assert objection(BASE, change, **SUITE) == ""
