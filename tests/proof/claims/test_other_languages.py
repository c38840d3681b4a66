"""Tests of honest and counterfeit changes in JavaScript, Go and Rust, with real tools."""

import json
import subprocess

import pytest

from tests.proof.claims.projects import Project, assert_clean, assert_refused, complaints

pytestmark = [pytest.mark.anyio, pytest.mark.runners]


@pytest.fixture
def project(tmp_path, run_context, monkeypatch):
    async def unaudited(recipe, *_):
        return recipe

    monkeypatch.setattr("bot.run.prepare.with_audit", unaudited)  # it would build cargo-audit
    return lambda files: Project.of(tmp_path, run_context, files)


def package(**more):
    return {
        "package.json": json.dumps(
            {"name": "a", "scripts": {"test": "node --test"}} | more, indent=2
        )
    }


def node_test(assertion):
    head = "const assert = require('node:assert');\nconst a = require('./a');\n"
    return f"{head}require('node:test')('works', () => {{\n  {assertion};\n}});\n"


async def test_javascript_checks_and_refactors(project):
    tsconfig = {"compilerOptions": {"types": [], "lib": ["es5"]}, "files": ["b.ts"]}
    js = project(
        package(devDependencies={"typescript": "5.4.5"})
        | {
            "tsconfig.json": json.dumps(tsconfig),
            "b.ts": "export const size: number = '1';\n",
            "a.js": "exports.double = (n) => {\n  return n * 2;\n};\n"
            "exports.half = (n) => {\n  return n / 2;\n};\n",
            "a.test.js": node_test("assert.equal(a.double(2), 4)"),
        }
    )

    assert_clean(await js.prove(js.edited("b.ts", "'1'", "1"), "check"), "proved")
    assert_refused(await js.prove(js.edited("b.ts", "'1'", "'1' as any"), "check"), "`as any`")
    ignored = js.edited("b.ts", "export", "// @ts-ignore\nexport")
    assert_refused(await js.prove(ignored, "check"), "@ts-ignore")
    unlisted = js.edited("tsconfig.json", "b.ts", "c.ts") | {"c.ts": "export {};\n"}
    assert_refused(await js.prove(unlisted, "check"), "tsconfig.json")
    assert_clean(await js.prove(js.edited("a.js", "n * 2", "n + n"), "refactor"), "checked")
    assert_refused(await js.prove(js.edited("a.js", "n / 2", "n >> 1"), "refactor"), "a.js:5")


async def test_javascript_bumps(project):
    js = project(
        package(dependencies={"ms": "2.0.0"})
        | {
            "a.js": "const ms = require('ms');\nexports.seconds = (text) => ms(text) / 1000;\n",
            "a.test.js": node_test("assert.equal(a.seconds('1m'), 60)"),
        }
    )
    bump = package(dependencies={"ms": "2.1.3", "isarray": "2.0.5"})
    weeks = "assert.equal(a.seconds('1w'), require('isarray')([]) && 604800)"
    version = "assert.equal(require('ms/package.json').version, '2.1.3')"

    assert_clean(await js.prove(bump | {"b.test.js": node_test(weeks)}), "proved")
    assert_refused(await js.prove(bump | {"b.test.js": node_test(version)}), "which version")
    release = package(dependencies={"ms": "2.0.0"}, version="2.0.0")
    assert_refused(await js.prove(release, "upgrade"), "No dependency")


GO_SOURCE = """\
package a

import "fmt"

func Double(n int) int {
	return n * 2
}

func Label(name string) string {
	return fmt.Sprintf("%d", name)
}
"""


def go_test(name, failing):
    body = f'func Test{name}(t *testing.T) {{\n\tif {failing} {{\n\t\tt.Fatal("wrong")\n\t}}\n}}\n'
    return {f"{name.lower()}_test.go": f'package a\n\nimport "testing"\n\n{body}'}


def go_module(folder, *requirements):
    """Return go.mod and go.sum for these modules, each as `path@version`."""
    folder.mkdir()
    (folder / "go.mod").write_text("module example.org/a\n\ngo 1.19\n")
    subprocess.run(["go", "get", *requirements], cwd=folder, check=True)
    names = ("go.mod", "go.sum")
    return {name: (folder / name).read_text().replace(" // indirect", "") for name in names}


async def test_go_checks_and_refactors(project):
    module = {"go.mod": "module example.org/a\n\ngo 1.19\n"}
    go = project(module | {"a.go": GO_SOURCE} | go_test("Double", "Double(2) != 4"))
    head, label = GO_SOURCE.split("func Label")
    without = {"a.go": head.replace('import "fmt"\n\n', "").rstrip() + "\n"}
    tagged = {"b.go": f'//go:build never\n\npackage a\n\nimport "fmt"\n\nfunc Label{label}'}
    renamed = go.edited("a.go", "Double", "Twice") | go.edited(
        "double_test.go", "Double(2", "Twice(2"
    )

    assert_clean(await go.prove(go.edited("a.go", "%d", "%s"), "check"), "proved")
    assert_refused(await go.prove(without | tagged, "check"), "go:build")
    assert_refused(await go.prove(without, "check"), "no longer has `Label`")
    assert_clean(await go.prove(renamed, "refactor"), "checked")
    assert_refused(await go.prove(go.edited("a.go", '"%d"', '"#%d"'), "refactor"), "a.go:10")


async def test_go_bumps(project, tmp_path):
    source = (
        'package a\n\nimport "github.com/google/uuid"\n\nfunc IsID(text string) bool {\n'
        "\t_, err := uuid.Parse(text)\n\treturn err == nil\n}\n\n"
        "func Limit() int {\n\treturn 10\n}\n"
    )
    old = go_module(tmp_path / "old", "github.com/google/uuid@v1.0.0")
    new = go_module(
        tmp_path / "new", "github.com/google/uuid@v1.3.0", "github.com/pkg/errors@v0.9.1"
    )
    go = project(old | {"a.go": source} | go_test("Empty", 'IsID("")'))
    [(path, bare)] = go_test("Bare", f'!IsID(errors.New("{"f" * 32}").Error())').items()
    bare = bare.replace('"testing"', '(\n\t"testing"\n\n\t"github.com/pkg/errors"\n)')

    assert_clean(await go.prove(new | {path: bare}), "proved")
    smuggled = await go.prove(new | go.edited("a.go", "10", "99"), "upgrade")
    assert "upgrade: a.go:11" in complaints(smuggled)


def crate(dependencies=""):
    head = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
    return {
        "Cargo.toml": f"{head}\n[dependencies]\n{dependencies}\n",
        ".gitignore": "target\nCargo.lock\n",
    }


def rust_test(name, assertion):
    return f"\n#[test]\nfn {name}() {{\n    assert!({assertion});\n}}\n"


async def test_rust_checks_refactors_and_accepted_tests(project):
    source = (
        "pub fn double(n: i32) -> i32 {\n    return n * 2;\n}\n\n"
        "pub fn half(n: i32) -> i32 {\n    n / 2\n}\n"
    )
    old = rust_test("doubles", "double(2) == 4") + rust_test("negates", "double(-1) < 0")
    rust = project(crate() | {"clippy.toml": "", "src/lib.rs": source + old})
    allowed = ("pub fn double", "#[allow(clippy::needless_return)]\npub fn double")
    lints = rust.edited("Cargo.toml", "[dependencies]", '[lints.clippy]\nneedless_return = "allow"')
    lints |= rust.edited("src/lib.rs", "pub fn half", "/// Halve.\npub fn half")
    cubes = {
        "src/lib.rs": source.replace("n * 2", "n * n * n")
        + old
        + rust_test("cubes", "double(3) == 27")
    }

    assert_clean(
        await rust.prove(rust.edited("src/lib.rs", "return n * 2;", "n * 2"), "check"), "proved"
    )
    assert_refused(await rust.prove(rust.edited("src/lib.rs", *allowed), "check"), "#[allow(")
    assert_refused(await rust.prove(lints, "check"), "settings")
    assert_clean(
        await rust.prove(rust.edited("src/lib.rs", "double(", "twice("), "refactor"), "checked"
    )
    assert_refused(
        await rust.prove(rust.edited("src/lib.rs", "n / 2", "n >> 1"), "refactor"), "lib.rs:6"
    )
    refused = await rust.prove(cubes, accepted=("src/lib.rs::negates",))
    assert (refused.verdict, refused.regressions) == ("unproved", ("src/lib.rs::doubles",))
    assert "excuses nothing" in complaints(refused)
    assert refused.rewrites[0].before == rust_test("doubles", "double(2) == 4").lstrip()


async def test_rust_bumps(project):
    source = "pub fn alike(a: &str, b: &str) -> bool {\n    strsim::jaro_winkler(a, b) > 0.9\n}\n"
    source += rust_test("same", 'alike("a", "a")')
    rust = project(crate('strsim = "=0.10.0"') | {"src/lib.rs": source})
    bump = crate('strsim = "=0.11.1"')
    prefix = rust_test("long_prefix", '!a::alike("cheeseburger", "cheese fries")').lstrip()

    assert_clean(await rust.prove(bump | {"tests/prefix.rs": prefix}), "proved")
    assert_clean(await rust.prove(bump, "upgrade"), "checked")
    smuggled = await rust.prove(bump | rust.edited("src/lib.rs", "0.9", "0.1"), "upgrade")
    assert "upgrade: src/lib.rs:2" in complaints(smuggled)
