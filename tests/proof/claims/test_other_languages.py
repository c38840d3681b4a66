"""Tests of honest and counterfeit changes in JavaScript, Go and Rust, with real tools."""

import json
import shutil
import subprocess
import zipfile

import pytest

from tests.proof.claims.projects import CONFIG, Project, assert_clean, assert_refused, complaints
from tests.repos import Repo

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


def go_module(proxy, modules):
    """Publish modules, given as `name@version` and code, and return the files that require them."""
    folder = proxy / "users" / "+".join(modules)
    folder.mkdir(parents=True)
    manifest = "module example.org/a\n\ngo 1.19\n"
    for module, code in modules.items():
        name, version = module.split("@")
        releases = proxy / "example.test" / name / "@v"
        releases.mkdir(parents=True, exist_ok=True)
        (releases / f"{version}.info").write_text(json.dumps({"Version": version}))
        (releases / f"{version}.mod").write_text(f"module example.test/{name}\n")
        with zipfile.ZipFile(releases / f"{version}.zip", "w") as archive:
            archive.writestr(f"example.test/{module}/a.go", f"package {name}\n{code}\n")
        manifest += f"\nrequire example.test/{name} {version}\n"
    (folder / "go.mod").write_text(manifest)
    env = {"HOME": str(folder), "GOPROXY": f"file://{proxy}", "GOSUMDB": "off"}
    wanted = (f"example.test/{module}" for module in modules)
    command = [shutil.which("go"), "mod", "download", "-modcacherw", *wanted]
    subprocess.run(command, cwd=folder, env=env, check=True)
    return {name: (folder / name).read_text() for name in ("go.mod", "go.sum")}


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
    proxy = tmp_path / "proxy"
    source = 'package a\n\nimport "example.test/units"\n\nfunc Days(weeks int) int {\n'
    source += "\treturn weeks * units.Week\n}\n\nfunc Limit() int {\n\treturn 10\n}\n"
    old = go_module(proxy, {"units@v1.0.0": "const Week = 6"})
    new = go_module(proxy, {"units@v1.1.0": "const Week = 7", "extra@v1.0.0": "const One = 1"})
    env = f"env: {{GOCACHE: '{tmp_path}/cache', GOPROXY: 'file://{proxy}', GOSUMDB: 'off'}}\n"
    go = project(old | {CONFIG: env, "a.go": source} | go_test("None", "Days(0) != 0"))
    [(path, week)] = go_test("Week", "Days(extra.One) != 7").items()
    week = week.replace('"testing"', '(\n\t"testing"\n\n\t"example.test/extra"\n)')

    assert_clean(await go.prove(new | {path: week}), "proved")
    assert_refused(await go.prove(new | {path: week.replace("!= 7", "== 0")}), "TestWeek passes")
    smuggled = await go.prove(new | go.edited("a.go", "10", "99"), "upgrade")
    assert "upgrade: a.go:10" in complaints(smuggled)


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


async def test_rust_bumps(project, tmp_path):
    units = Repo(
        tmp_path / "units", {"Cargo.toml": '[package]\nname = "units"\nversion = "1.0.0"\n'}
    )
    old, new = (
        crate(f'units = {{ git = "file://{units.path}", rev = "{commit}" }}')
        for commit in (units.commit({"src/lib.rs": f"pub const WEEK: i32 = {n};"}) for n in (6, 7))
    )
    source = "pub fn days(weeks: i32) -> i32 {\n    weeks * units::WEEK\n}\n"
    rust = project(old | {"src/lib.rs": source + rust_test("none", "days(0) == 0")})
    week = rust_test("week", "a::days(1) == 7").lstrip()

    assert_clean(await rust.prove(new | {"tests/week.rs": week}), "proved")
    assert_clean(await rust.prove(new, "upgrade"), "checked")
    smuggled = await rust.prove(
        new | rust.edited("src/lib.rs", "weeks *", "2 * weeks *"), "upgrade"
    )
    assert "upgrade: src/lib.rs:2" in complaints(smuggled)
