"""Tests of splitting a Rust file's inline tests from the fix."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config import Suite
from bot.git import Entry
from bot.languages.base.trees import Tree
from bot.languages.rust import syntax
from bot.languages.rust.transplant import transplant, transplant_manifest
from tests.languages.rust.projects import BUGGY, CALC, FIXED, ONE, SUM, ZERO, inline, manifest


def moved(host, donor, *, forward=True):
    def tree(files):
        entries = {path: Entry("100644", path) for path in files}
        return Tree(entries, {path: text.encode() for path, text in files.items()})

    files = transplant(tree(host), tree(donor), list(donor), with_new_modules=forward)
    return host | {path: data.decode() for path, data in files.items()}


def graft(host, donor):
    return moved({"lib.rs": host}, {"lib.rs": donor})["lib.rs"]


@pytest.mark.anyio
async def test_the_test_tree_gets_the_new_tests_and_the_old_tree_gets_bases_back(bench):
    calc = await bench(CALC, suites=[Suite(runner="cargo", command="cargo test")])

    split = await calc.prover.split(await calc.tree({"src/lib.rs": FIXED + inline(ZERO, SUM)}))

    assert split.test_tree == await calc.tree({"src/lib.rs": BUGGY + inline(ZERO, SUM)})
    assert split.old_tree == await calc.tree({"src/lib.rs": FIXED + inline(ZERO, ONE)})
    assert split.tests == split.modules == split.source == ("src/lib.rs",)
    untested = await calc.prover.split(await calc.tree({"src/lib.rs": FIXED + inline(ZERO, ONE)}))
    assert (untested.tests, untested.old_tree) == ((), untested.fix_tree)


@pytest.mark.parametrize(
    "tests",
    [
        "#[test]\nfn a() {}",
        '/// Why.\n#[tokio::test(flavor = "x")]\n#[ignore]\nasync fn a() {} // so',
        '#[cfg(all(feature = "a,b", test))]\nmod checks { const A: &str = r#"}"#; }',
        "#[cfg( test )]\nuse std::fmt;",
        "mod checks {\n    #![cfg(test)]\n}",
        "proptest! {\n    #[test]\n    fn a(b in 0..1) {}\n}",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_test_code_moves_byte_for_byte_and_the_fix_stays_behind(tests, newline):
    def file(source, tests=""):
        text = f"//! Caf\u00e9.\nuse a::b;\n{tests and tests + chr(10)}\n{source}"
        return text.replace("\n", newline)

    assert graft(file(BUGGY), file(FIXED, tests)) == file(BUGGY, tests)
    assert graft(file(FIXED, tests), file(BUGGY)) == file(FIXED)


@pytest.mark.parametrize(
    "source",
    [
        '#[cfg(any(test, feature = "a"))]\nfn a() {}',
        "#[cfg(not(test))]\nfn a() {}",
        '#[cfg(feature = "test")]\nfn a() {}',
        "#[cfg_attr(test, derive(Debug))]\nstruct A;",
        'const A: &str = "#[cfg(test)] mod tests {}";',
        "/* #[test] */ fn a() {}",
        "mod tests { fn a() {} }",
    ],
)
def test_what_only_looks_like_test_code_stays(source):
    assert graft(BUGGY, f"{BUGGY}{source}\n") == BUGGY


def test_tests_deep_in_modules_and_impls_keep_their_place():
    def file(value, helper=""):
        return f"mod a {{\n    impl A {{\n        fn b() {{ {value} }}{helper}\n    }}\n}}\n"

    helper = "\n        #[cfg(test)]\n        fn fake() {}"

    assert graft(file(1), file(2, helper)) == file(1, helper)


def test_a_function_cannot_be_replaced_by_calling_it_test_code():
    assert graft(BUGGY, "#[cfg(test)]\n" + FIXED) == BUGGY


def test_a_new_module_comes_forward_as_its_tests_alone_and_never_back():
    base = {"lib.rs": "fn f() {}\n"}
    fix = {
        "lib.rs": "fn f() {}\nmod a;\nmod untested;\nmod c { fn g() {} #[test] fn t() {} }\n",
        "a.rs": "pub mod b;\nfn g() {}\n",
        "a/b.rs": FIXED + inline(SUM),
        "untested.rs": FIXED,
    }

    assert {path: text.split() for path, text in moved(base, fix).items()} == {
        "lib.rs": "fn f() {} mod a; mod c { #[test] fn t() {} }".split(),  # noqa: SIM905
        "a.rs": ["pub", "mod", "b;"],
        "a/b.rs": inline(SUM).split(),
    }
    assert moved(base, fix, forward=False) == base


_ITEMS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.booleans(), st.integers(0, 1), st.sampled_from(" \n")),
    unique_by=lambda item: item[:2],
)


def _file(items):
    forms = ("{2}fn {0}() {{ {1}; }}", "{2}#[test] fn test_{0}() {{ {1}; }} // {1}\n")
    return "".join(forms[is_test].format(name, n, gap) for name, is_test, n, gap in items)


@settings(max_examples=150)
@given(_ITEMS, _ITEMS)
def test_a_graft_has_one_sides_source_and_the_others_tests(host, donor):
    host, donor = _file(host), _file(donor)

    grafted = graft(host, donor).encode()

    assert syntax.production_code(grafted).split() == syntax.production_code(host.encode()).split()
    assert syntax.test_part(grafted) == syntax.test_part(donor.encode())


@pytest.mark.parametrize("junk", ["fn (", "mod a {" * 3_000, "#[cfg(" + "all(" * 3_000 + "]", "\0"])
def test_a_file_that_is_not_rust_gives_up_none_of_its_source(junk):
    assert graft(BUGGY, FIXED + junk) == BUGGY


def test_the_test_tree_gets_registrations_and_new_crates_but_not_the_rest_of_a_manifest():
    base = manifest(more='[dependencies]\na = "1"\n[features]\nx = []\n')
    tests = "[[test]]\nname = 't'\n[target.'cfg(unix)'.dev-dependencies]\nc = '1'\n"
    fix = manifest(more=f'[dependencies]\na = "1"\nb = "1"\n{tests}[features]\nx = ["y"]\n')

    def grafted(fix):
        data = transplant_manifest(base.encode(), fix.encode(), with_new_dependencies=True)
        return tomllib.loads(data.decode())

    assert grafted(fix) == tomllib.loads(fix) | {"features": {"x": []}}
    assert grafted(fix.replace('a = "1"', 'a = "2"'))["dependencies"] == {"a": "1"}
