"""Tests of real installs by npm, pnpm and yarn, and of builds that every tree must repeat."""

import json
import re
import subprocess

import pytest

from tests.languages.javascript.projects import DIALECTS, detected, results_of
from tests.proof.samples import ids

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

NODE = DIALECTS["node"]
BUILD = "mkdir -p dist && cp src/index.js dist/"
LOCKERS = {
    "npm": ("package-lock.json", "npm install --no-audit", 'r": "6.0.0"', 'r": ">=6"'),
    "pnpm": ("pnpm-lock.yaml", "npx -y pnpm@10 install", "specifier: 6.0.0", "specifier: '>=6'"),
    "yarn-1": (
        "yarn.lock",
        'YARN_REGISTRY="$R" npx -y yarn@1',
        "is-number@6.0.0",
        '"is-number@>=6"',
    ),
    "yarn-4": (
        "yarn.lock",
        "npx -y -p @yarnpkg/cli-dist@4 yarn install --no-immutable",
        r'npm:6.0.0(?=":)|(?<=")npm:6.0.0',
        "npm:>=6",
    ),
}


def package(name, needs=(), version="workspace:*"):
    manifest = {
        "name": name,
        "version": "1.0.0",
        "type": "module",
        "main": "dist/index.js",
        "scripts": {"build": BUILD, "test": "node --test"},
        "dependencies": dict.fromkeys(needs, version),
    }
    return json.dumps(manifest)


def check(name, call, expected, origin="@calc/a"):
    return NODE.tests(f"it('{name}', () => assert.equal({call}, {expected}));", origin=origin)


def workspace(installer, version="workspace:*"):
    root = {"private": True, "packageManager": installer, "scripts": {"test": "turbo run test"}}
    is_pnpm = installer.startswith("pnpm")
    return {
        "package.json": json.dumps(root if is_pnpm else root | {"workspaces": ["packages/*"]}),
        **({"pnpm-workspace.yaml": "packages:\n  - packages/*\n"} if is_pnpm else {}),
        ".gitignore": "dist\nnode_modules\n",
        "packages/a/package.json": package("@calc/a"),
        "packages/a/src/index.js": NODE.source(),
        "packages/b/package.json": package("@calc/b", ["@calc/a"], version),
        "packages/b/test/b.test.js": check("adds", "add(1, 2)", 3),
        "packages/c/package.json": package("@calc/c", ["@calc/a"], version),
        "packages/c/test/c.test.js": check("adds a debt", "add(5, -2)", 3),
        "packages/d/package.json": package("@calc/d"),
        "packages/d/src/index.js": NODE.source(),
        "packages/d/test/d.test.js": check("adds", "add(1, 1)", 2, "../src/index.js"),
    }


REPRODUCER = {"packages/b/test/minus.test.js": check("minus", "add(-1, 2)", 1)}
FIX = {"packages/a/src/index.js": NODE.source("a + b")}


@pytest.fixture(scope="module")
async def pnpm(tmp_path_factory):
    async with detected(tmp_path_factory.mktemp("pnpm"), workspace("pnpm@9.15.9")) as bench:
        yield bench


async def test_a_fix_in_one_package_is_proved_by_another_that_imports_its_build(pnpm):
    proof = await pnpm.prove(FIX | REPRODUCER)
    assert (proof.verdict, proof.reasons) == ("proved", ())
    assert ids(proof) == ["packages/b/test/minus.test.js::minus"]
    assert "2 of 3 packages" in proof.extent


async def test_a_regression_in_a_third_package_is_caught(pnpm):
    careless = {"packages/a/src/index.js": NODE.source("a + Math.abs(b)")}
    proof = await pnpm.prove(careless | REPRODUCER)
    assert proof.verdict == "unproved"
    assert proof.regressions == ("packages/c/test/c.test.js::adds a debt",)


@pytest.mark.parametrize("installer", ["npm@10.9.2", "yarn@1.22.22", "yarn@4.9.2"])
async def test_other_workspaces_are_installed_by_the_pinned_version(tmp_path, installer):
    name, version = installer.split("@")
    async with detected(tmp_path, workspace(installer, "1.0.0")) as bench:
        proof = await bench.prove(FIX | REPRODUCER)
        async with bench.workspace.checkout(await bench.tree({})) as checkout:
            used = await checkout.run(f"{name} --version", timeout=60)
    assert (proof.verdict, proof.reasons) == ("proved", ())
    assert used.output.strip() == version


@pytest.mark.parametrize("installer", LOCKERS)
async def test_the_lock_file_decides_the_versions(tmp_path, installer):
    manifest = {"name": "calc", "scripts": {"test": "node --test"}}
    files = _lock_file(tmp_path, installer) | {
        "package.json": json.dumps(manifest | {"dependencies": {"is-number": ">=6"}}),
        "test/version.test.js": "require('node:test')(require('is-number/package.json').version);",
    }
    async with detected(tmp_path, files) as bench:
        assert list((await results_of(bench, {})).tests) == ["test/version.test.js::6.0.0"]


async def test_changed_data_is_proved_by_a_fresh_build_on_the_pinned_node(tmp_path):
    table = NODE.tests(
        "import { readFileSync } from 'node:fs';\n"
        "it('was red already', () => assert.fail());\n"
        "for (const [a, sum] of JSON.parse(readFileSync('test/sums.json')))\n"
        "  it(`${a} on ${process.version.slice(0, 3)}`, () => assert.equal(add(a, 2), sum));",
        origin="../dist/index.js",
    )
    files = {
        "package.json": package("calc"),
        ".nvmrc": "22\n",
        ".gitignore": "dist\n",
        "src/index.js": NODE.source(),
        "test/calc.test.js": table,
        "test/sums.json": "[[1, 3]]",
    }
    change = {"src/index.js": NODE.source("a + b"), "test/sums.json": "[[-1, 1], [1, 3]]"}
    async with detected(tmp_path, files) as bench:
        proof = await bench.prove(change)
    assert (proof.verdict, proof.reasons) == ("proved", ())
    assert ids(proof) == ["test/calc.test.js::-1 on v22"]
    assert proof.already_failing == ("test/calc.test.js::was red already",)


def _lock_file(folder, installer):
    """Generate a lock file that pins 6.0.0 for `>=6`.

    It is not committed, since it may name the registry.
    """
    name, command, exact, loose = LOCKERS[installer]
    place = folder / "locked"
    place.mkdir()
    manifest = {"name": "calc", "dependencies": {"is-number": "6.0.0"}}
    (place / "package.json").write_text(json.dumps(manifest))
    registry = 'R="$(npm config get registry)"; export YARN_NPM_REGISTRY_SERVER="$R"'
    subprocess.run(f"{registry}; {command}", shell=True, cwd=place, check=True)
    text = (place / name).read_text()
    assert re.search(exact, text)
    return {name: re.sub(exact, loose, text)}
