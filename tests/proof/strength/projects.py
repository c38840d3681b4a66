"""One project in each language, whose `slug` turns a run of spaces into a run of dashes."""

from dataclasses import dataclass

from bot.checks import Inspector, Toolkit
from bot.git.edits import Edit
from bot.proof.strength.change import Change
from bot.proof.strength.special_cases import literals_of_tests, special_cases
from tests.calc import CONFIG
from tests.proof.detected import detected


@dataclass(frozen=True)
class Project:
    path: str
    source: str
    """The source, with BODY for the statements of `slug` and MORE for other definitions."""
    bug: str
    test_path: str
    test: str
    """A test file, with NAME for its test's name and BODY for its statements."""
    equal: str
    others: dict

    def slug_is(self, text, expected):
        return self.equal.replace("GOT", f'slug("{text}")').replace("WANT", f'"{expected}"')

    def files(self, name, test, body="BUG", more=""):
        source = self.source.replace("BODY", body).replace("BUG", self.bug).replace("MORE", more)
        module = self.test.replace("NAME", name).replace("BODY", test)
        return {self.path: source, self.test_path.replace("NAME", name): module}

    @property
    def base(self):
        return self.others | self.files("Old", self.slug_is("A b", "a-b"))

    def change(self, body="BUG", more="", test=None, also=None):
        """Return the changed files. The test is an honest one, unless another is given."""
        test = test or self.slug_is("Hello  world", "hello-world")
        return self.files("New", test, body, more) | (also or {})

    def special_cases(self, known=(), **change):
        """Return the findings of reading a change, with nothing run."""
        source, *tests = (
            Edit(path, self.base[path].encode() if path in self.base else None, text.encode())
            for path, text in self.change(**change).items()
        )
        read = Change.of([source], tests)
        return special_cases(read, literals_of_tests(read), known)

    async def prove(self, folder, run_context, *parts, **change):
        """Prove and inspect a change."""
        bench = await detected(folder, run_context, self.base)
        tree = await bench.tree(self.change(*parts, **change))
        inspector = Inspector(bench.workspace, bench.prover, Toolkit((), {}), ())
        return await inspector.inspect(tree, await bench.prover.prove(tree), states_command=False)


def objections(proof):
    """Return the codes and the checks' names of all that keeps a proof from being clean."""
    codes = {each.code for each in (*proof.reasons, *proof.weaknesses)}
    return codes | {finding.check for finding in proof.findings}


PYTHON = Project(
    "text.py",
    "import os\nimport sys\n\nMORE\n\ndef slug(s):\n    BODY\n",
    'return s.lower().replace(" ", "-")',
    "tests/test_NAME.py",
    "import inspect, os, pathlib, unittest.mock\nimport text\nfrom text import slug\n\n"
    "class Test(unittest.TestCase):\n    def test_NAME(self):\n        BODY\n",
    "self.assertEqual(GOT, WANT)",
    {".github/reprobot.yml": CONFIG},
)
JAVASCRIPT = Project(
    "text.js",
    "MORE\nexport function slug(s) {\n  BODY\n}\n",
    'return s.toLowerCase().replaceAll(" ", "-");',
    "test/NAME.test.js",
    'import assert from "node:assert";\nimport fs from "node:fs";\nimport test from "node:test";\n'
    'import * as text from "../text.js";\nconst { slug } = text;\n\n'
    'test("NAME", () => {\n  BODY\n});\n',
    "assert.strictEqual(GOT, WANT);",
    {"package.json": '{"name": "text", "type": "module", "scripts": {"test": "node --test"}}'},
)
GO = Project(
    "text.go",
    'package text\n\nimport (\n"os"\n"strings"\n)\n\nvar _ = os.Stdin\n\nMORE\n\n'
    "func slug(s string) string {\n\tBODY\n}\n",
    'return strings.ReplaceAll(strings.ToLower(s), " ", "-")',
    "NAME_test.go",
    'package text\n\nimport (\n"os"\n"strings"\n"testing"\n)\n\n'
    "var _, _ = os.Stdin, strings.Trim\n\nfunc TestNAME(t *testing.T) {\n\tBODY\n}\n",
    "if got := GOT; got != WANT { t.Fatal(got) }",
    {"go.mod": "module example.com/text\n\ngo 1.19\n"},
)
RUST = Project(
    "src/lib.rs",
    "MORE\npub fn slug(s: &str) -> String {\n    BODY\n}\n",
    "s.to_lowercase().replace(' ', \"-\")",
    "tests/NAME.rs",
    "use text::*;\n\n#[test]\nfn test_NAME() {\n    BODY\n}\n",
    "assert_eq!(GOT, WANT);",
    {"Cargo.toml": '[package]\nname = "text"\nversion = "0.1.0"\nedition = "2021"\n'},
)
RUBY = Project(
    "lib/text.rb",
    "MORE\ndef slug(s)\n  BODY\nend\n",
    's.downcase.tr(" ", "-")',
    "test/NAME_test.rb",
    'require "minitest/autorun"\nrequire "text"\n\n'
    "class NAMETest < Minitest::Test\n  def test_it\n    BODY\n  end\nend\n",
    "assert_equal WANT, GOT",
    {"Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*.rb" }\n'},
)
