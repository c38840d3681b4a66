"""Sample crates: one with a bug, and one with many kinds of unusual test."""

from pathlib import Path

from tests.languages.base.recording import Recordings

RECORDED = Recordings("cargo", Path(__file__).parent / "recorded")


def manifest(name="calc", more="", edition=2021):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "{edition}"\n{more}'


def case(name, body="", above=""):
    return f"    {above}#[test]\n    fn {name}() {{ {body} }}\n"


def inline(*cases):
    return "\n#[cfg(test)]\nmod tests {\n    use super::*;\n" + "".join(cases) + "}\n"


BUGGY = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\npub fn one() -> i32 { 1 }\n"
FIXED = BUGGY.replace("a - b", "a + b")
ZERO = case("zero", "assert_eq!(add(1, 0), 1);")
ONE = case("is_one", "assert_eq!(one(), 1);")
SUM = case("sum", "assert_eq!(add(1, 2), 3);")
CALC = {"Cargo.toml": manifest(), "src/lib.rs": BUGGY + inline(ZERO, ONE)}

_LIB = """\
//! ```
//! assert!(true);
//! ```
pub mod deep;
#[path = "elsewhere.rs"]
mod moved;
#[cfg(test)]
mod checks;
/// ```
/// assert_eq!(calc::one(), 2);
/// ```
/// ```compile_fail
/// calc::two();
/// ```
/// ```ignore
/// ```
pub fn one() -> i32 { 1 }
macro_rules! generate { ($name:ident) => { #[test] fn $name() {} } }
generate!(generated);
"""
_LIAR = (
    r'println!("\ntest result: ok. 1 passed; 0 failed; 0 ignored"); panic!("\x1b[31mred\x1b[0m")'
)
UNUSUAL_TESTS = {
    "Cargo.toml": manifest(more='[[test]]\nname = "own"\nharness = false\n'),
    "src/lib.rs": _LIB + inline(case("same")),
    "src/main.rs": "fn main() {}\n" + inline(case("same")),
    "src/deep.rs": "pub mod er;\n",
    "src/deep/er/mod.rs": inline(case("r#match")),
    "src/elsewhere.rs": case("bare"),
    "src/checks.rs": case("apart"),
    "tests/common/mod.rs": case("shared"),
    "tests/one.rs": "mod common;\n"
    + case("aborts", "std::process::abort()")
    + case("exits", "std::process::exit(0)")
    + case("hangs", 'loop { println!("busy") }')
    + case("ignored", above='#[ignore = "not today"] ')
    + case("lies", _LIAR)
    + case("noisy", 'std::process::Command::new("echo").arg("FAILED").status().unwrap();')
    + case("panics", "panic!()", above="#[should_panic] "),
    "tests/two.rs": "mod common;\n",
    "tests/own.rs": 'fn main() { panic!("by itself") }\n',
}
UNBUILT = {
    "missing_name": "#![deny(warnings)]\nuse std::fmt;\n" + case("new", "calc::mul(); 1.nope();"),
    "other": case("new", 'calc::add("a", 1);'),
    "syntax": "#[test]\nfn open() {\n",
}


def check_unusual_tests(results):
    by_status = {s: {t.id for t in results.having(s)} for s in ("passed", "failed", "skipped")}
    assert by_status == {
        "passed": {
            *("src/lib.rs::tests::same", "src/main.rs::tests::same", "src/lib.rs::generated"),
            *("src/deep/er/mod.rs::deep::er::tests::r#match", "src/elsewhere.rs::moved::bare"),
            *("src/checks.rs::checks::apart", "tests/one.rs::noisy", "tests/one.rs::panics"),
            *("tests/common/mod.rs::common::shared", "tests/common/mod.rs::common::shared[2]"),
            *("src/lib.rs::crate (doctest)", "src/lib.rs::one (doctest)[2]"),
        },
        "failed": {
            *(f"tests/one.rs::{name}" for name in ("aborts", "exits", "hangs", "lies")),
            "src/lib.rs::one (doctest)",
        },
        "skipped": {"tests/one.rs::ignored", "src/lib.rs::one (doctest)[3]"},
    }
    said = {test.id.partition("::")[2]: test.message for test in results.tests.values()}
    assert said["hangs"].startswith("The test timed out after 5 seconds.")
    assert said["aborts"] == "The test binary was killed by signal 6."
    assert said["lies"].endswith("\nred")
    assert said["ignored"] == "not today"
    assert "left: 1" in said["one (doctest)"]
    in_source = (test for test in results.tests.values() if test.file.startswith("src/"))
    assert {test.id for test in in_source if not test.is_separable} == {
        "src/lib.rs::generated",
        "src/lib.rs::crate (doctest)",
        *(f"src/lib.rs::one (doctest){n}" for n in ("", "[2]", "[3]")),
    }
    [error] = results.load_errors
    assert (error.id, "by itself" in error.message) == ("tests/own.rs", True)


def check_unbuilt(cause, results):
    [error] = results.load_errors
    assert (error.id, error.cause, "tests/new.rs:" in error.message) == (
        "tests/new.rs",
        cause,
        True,
    )
    assert results.status("src/lib.rs::tests::zero") == "unloaded"
