"""Tests of each real check, installed as in a run, on a file with one old and one new fault."""

import json
import shutil
from dataclasses import dataclass, replace

import pytest

from bot.checks import Toolkit
from bot.checks.linting import Linting
from bot.git import Mirror, Remote
from bot.git.edits import edits_between
from bot.languages.dependencies import FILE_RULES
from bot.languages.detect import find_recipe, read_config
from bot.workspace import Workspace
from sandbox.unconfined import UnconfinedProvider
from tests.repos import Repo

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

CONFIG = ".github/reprobot.yml"
SCRIPT = {CONFIG: "setup: ['true']\ntest: {runner: script}\n"}
GO = {"go.mod": "module example.org/a\n\ngo 1.21\n"}
CRATE = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'}
RULE = (
    "rules: [{id: no-eval, pattern: eval(...), message: No, languages: [python], severity: ERROR}]"
)
ESLINT = {"eslint.config.mjs": "export default [{rules: {'no-debugger': 'error'}}];\n"}


@dataclass
class Case:
    """A file that changes from `head + old` to `head + new + old`, so that the old fault moves."""

    files: dict
    path: str
    new: str
    old: str
    says: str
    head: str = ""


def npm(package, command, **more):
    scripts = {"lint": command, "test": "node --test"}
    manifest = {"scripts": scripts, "devDependencies": {package: "*"}} | more
    return {"package.json": json.dumps(manifest), "a.test.js": ""}


def python(files, new, old, says):
    return Case(SCRIPT | files, "src/a.py", new, old, says)


def debugger(files, says):
    function = "export function {}() {{ debugger; }}\n"
    return Case(files, "src/a.js", function.format("b"), function.format("a"), says)


def go(files, says):
    function = 'func {}() {{ fmt.Printf("%d", "x") }}\n'
    new, old = function.format("B"), function.format("A")
    return Case(GO | files, "a.go", new, old, says, 'package a\n\nimport "fmt"\n\n')


IMPORTS = ("import os\n", "import sys\n")
TYPES = ("b: int = ''\n", "a: int = ''\n")
LAYOUT = ("b=2\nc = 3\n", "a=1\n", "b = 2")
PRETTIER = ("src/a.js", "let b=2\nlet c = 3;\n", "let a=1\n", "let b = 2;")
SEMICOLON = ("src/a.js", "export const b = 2\n", "export const a = 1\n", "semi")
CASES = {
    "ruff": python({"ruff.toml": "lint.select = ['F']"}, *IMPORTS, "`os` imported but unused"),
    "ruff format": python({"Makefile": "a:\n\truff format\n"}, *LAYOUT),
    "black": python({"pyproject.toml": "[tool.black]\n"}, *LAYOUT),
    "mypy": python({"mypy.ini": "[mypy]\n"}, *TYPES, "[assignment]"),
    "isort": python(
        {".isort.cfg": "[settings]\n"},
        "from os import sep, name\nimport_me = 1\n",
        "from sys import path, argv\n",
        "name, sep",
    ),
    "flake8": python({".flake8": "[flake8]\n"}, *IMPORTS, "F401 'os'"),
    "pylint": python({".pylintrc": "[MAIN]\n"}, *IMPORTS, "unused-import: Unused import os"),
    "pyright": python({"pyrightconfig.json": "{}"}, *TYPES, "is not assignable"),
    "semgrep": python({".semgrep.yml": RULE}, "eval(b)\n", "eval(a)\n", "no-eval"),
    "clang-format": Case(
        SCRIPT | {".clang-format": "BasedOnStyle: LLVM\n"},
        *("src/a.c", "int  b;\nint c;\n", "int  a;\n", "int b;"),
    ),
    "prettier": Case(npm("prettier", "prettier -c ."), *PRETTIER),
    "eslint": debugger(npm("eslint", "eslint .") | ESLINT, "no-debugger"),
    "biome": debugger(npm("@biomejs/biome", "biome lint"), "debugger"),
    "xo": Case(npm("xo", "xo", type="module", devDependencies={"xo": "0.60"}), *SEMICOLON),
    "standard": Case(
        npm("standard", "standard"), "src/a.js", "exports.b = 2;\n", "exports.a = 1;\n", "semi"
    ),
    "oxlint": debugger(npm("oxlint", "oxlint"), "no-debugger"),
    "tsc": Case(
        npm("typescript", "tsc") | {"tsconfig.json": "{}"},
        *("src/a.ts", "let b: number = '';\n", "let a: number = '';\n", "TS2322"),
    ),
    "gofmt": Case(GO, "a.go", "var b=2\nvar c = 3\n", "var a=1\n", "b = 2", "package a\n\n"),
    "go vet": go({}, 'arg "x" of wrong type'),
    "rustfmt": Case(
        CRATE | {"rustfmt.toml": ""},
        *("src/lib.rs", "pub fn b( ) {}\npub fn c() {}\n", "pub fn a( ) {}\n", "fn b()"),
    ),
    "clippy": Case(
        CRATE | {"clippy.toml": ""},
        "src/lib.rs",
        *("pub fn b() -> u8 { return 2; }\n", "pub fn a() -> u8 { return 1; }\n", "`return`"),
    ),
}


async def assert_finds_only_the_new_fault(name, case, folder, run_context):
    repo = Repo(folder / "project", case.files | {case.path: case.head + case.old})
    mirror = await Mirror.open(folder / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    repo.commit({case.path: case.head + case.new + case.old})
    tree = await mirror.tree(await mirror.fetch(Remote(str(repo.path)), "HEAD"))
    config = await read_config(mirror, base)
    toolkit = await Toolkit.read(mirror, base, config)
    recipe = toolkit.added_to(await find_recipe(mirror, base, config))
    provider = UnconfinedProvider(folder / "sandboxes")
    workspace = await Workspace.prepare(
        provider, mirror, base, recipe, run_context, rules=FILE_RULES, repository="a"
    )

    checks = await Linting(workspace, toolkit).run(tree, await edits_between(mirror, base, tree))

    [check] = [each for each in checks if each.name == name]
    assert check.not_run == ""
    assert [(f.path, f.line) for f in check.findings] == [(case.path, case.head.count("\n") + 1)]
    assert case.says in check.findings[0].message


@pytest.mark.parametrize("name", CASES)
async def test_only_the_new_fault_is_found(name, tmp_path, run_context):
    await assert_finds_only_the_new_fault(name, CASES[name], tmp_path, run_context)


def among_many(case, word):
    """Return the case with more old faults before the new one than some tools show by default."""
    return replace(case, head=case.head + "".join(case.old.replace(*word(n)) for n in range(60)))


AWKWARD = {
    "pylint": replace(
        CASES["pylint"], files=SCRIPT | {".pylintrc": "[REPORTS]\noutput-format=json\n"}
    ),
    "biome": among_many(CASES["biome"], lambda n: ("a()", f"a{n}()")),
    "tsc": replace(
        CASES["tsc"],
        files=CASES["tsc"].files
        | {"tsconfig.json": '{"files": [], "references": [{"path": "src"}]}'}
        | {"src/tsconfig.json": '{"compilerOptions": {"composite": true}}'},
    ),
    "golangci-lint": among_many(
        go({".golangci.yml": "version: '2'\nlinters: {default: none, enable: [govet]}"}, "printf"),
        lambda n: ("A()", f"A{n}()"),
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
async def test_a_tools_settings_and_limits_hide_no_fault(name, tmp_path, run_context):
    if name == "golangci-lint" and not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    await assert_finds_only_the_new_fault(name, AWKWARD[name], tmp_path, run_context)


async def test_biome_does_not_format_for_a_project_that_only_lints(tmp_path, run_context):
    case = replace(CASES["biome"], new="debugger\n", old="export const a = 1;\n")
    await assert_finds_only_the_new_fault("biome", case, tmp_path, run_context)


async def test_a_project_that_uses_plug_n_play_is_checked(tmp_path, run_context):
    files = npm("prettier", "prettier -c .", packageManager="yarn@4.9.1")
    case = Case(files | {".yarnrc.yml": "nodeLinker: pnp\n"}, *PRETTIER)
    await assert_finds_only_the_new_fault("prettier", case, tmp_path, run_context)
