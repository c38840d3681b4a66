"""Tests that a file which the product may load counts as source, whatever its name."""

import pytest

from tests.proof.samples import CALC, kinds

RUNNERS = ["pytest", "jest", "go", "cargo", "maven", "ctest", "tap", "script"]


def kind(path, base, runner):
    return kinds(base | {path: "before"}, {path: "after"}, runner=runner)[path]


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_name_like_a_docs_makes_no_doc_of_a_file_inside_the_product(runner):
    paths = [
        *(f"calc/templates/{name}" for name in ("notice.txt", "README.md", "LICENSE")),
        *(f"calc/{name}.txt" for name in ("news", "history", "changes", "authors", "license")),
        *("src/main/resources/docs/help.md", "app/views/news/mail.txt", "public/docs/terms.pdf"),
    ]
    base = CALC | {"calc/templates/package.json": "{}"}
    assert [path for path in paths if kind(path, base, runner) != "source"] == []


@pytest.mark.parametrize(
    ("runner", "reader", "code", "path"),
    [
        ("pytest", "calc/a.py", "(ROOT / 'NOTICE').read_text()", "NOTICE"),
        ("pytest", "calc/a.py", "open(f'docs/{topic}.md')", "docs/sum.md"),
        ("pytest", "calc/a.py", "HERE.glob('*.md')", "calc/README.md"),
        ("pytest", "calc/a.py", "open('fixtures/rates.json')", "fixtures/rates.json"),
        ("jest", "src/a.ts", "import text from '../CHANGELOG.md'", "CHANGELOG.md"),
        ("jest", "src/a.js", "join(__dirname, '..', 'docs', name)", "docs/sum.md"),
        ("jest", "src/a.js", "require('../spec/schema')", "spec/schema.js"),
        ("go", "main.go", "//go:embed docs/*.md", "docs/sum.md"),
        ("go", "main.go", "//go:embed LICENSE", "LICENSE"),
        (
            "cargo",
            "src/main.rs",
            'const H: &str = include_str!("../doc/help.txt");',
            "doc/help.txt",
        ),
        ("maven", "src/main/java/com/example/A.java", 'Path.of("NEWS.md")', "NEWS.md"),
        ("ctest", "src/a.c", '#include "../AUTHORS"', "AUTHORS"),
        ("tap", "lib/a.rb", 'File.read("#{ROOT}/HISTORY.md")', "HISTORY.md"),
        ("tap", "calc.sh", "cat $here/man/calc.txt", "man/calc.txt"),
    ],
)
def test_a_file_that_the_code_names_is_source(runner, reader, code, path):
    assert kind(path, CALC, runner) in ("docs", "support")
    assert kind(path, CALC | {reader: code}, runner) == "source"


@pytest.mark.parametrize(
    ("reader", "code", "path", "expected"),
    [
        ("setup.py", "open('README.md')", "README.md", "docs"),
        ("scripts/release.js", "read('CHANGELOG.md')", "CHANGELOG.md", "docs"),
        ("test/a.js", "read('README.md')", "README.md", "docs"),
        ("src/a.js", "// See 'README.md'.", "README.md", "docs"),
        ("src/a.js", "open('https://example.org/README.md')", "README.md", "docs"),
        ("src/a.js", "app.get('/docs')", "docs/sum.md", "docs"),
        ("src/a.js", "join(dir, 'static')", "docs/static/logo.png", "docs"),
        ("src/lib.rs", '#![doc = include_str!("../README.md")]', "README.md", "docs"),
        ("packages/a/package.json", "{}", "packages/a/CHANGELOG.md", "docs"),
        ("packages/a/package.json", "{}", "packages/a/docs/sum.md", "docs"),
        ("src/a.js", "read('config.json')", "test/data/config.json", "support"),
        ("a.rs", '#[cfg(test)]\nmod t { fn a() { open("test/a.txt") } }', "test/a.txt", "support"),
    ],
)
def test_a_mention_that_loads_nothing_in_the_product_changes_nothing(reader, code, path, expected):
    assert kind(path, {reader: code}, "jest") == expected
