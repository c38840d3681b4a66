"""One project for each Ruby framework, with every kind of outcome."""

from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"
SUM = "module Sum\n  def self.add(a, b) = a.abs + b\nend\n"
FIXED = SUM.replace(".abs", "")

_SPEC = """\
require "sum"
RSpec.describe Sum do
  it("adds") { expect(Sum.add(1, 2)).to eq 3 }
  it("adds") { expect(Sum.add(-1, 2)).to eq 1 }
  xit("waits") {}
  context("é") { it { is_expected.to be Sum } }
end
"""
_MINITEST = """\
require "minitest/autorun"
require "sum"
describe Sum do
  it("adds") { assert_equal 3, Sum.add(1, 2) }
  it("adds") { assert_equal 1, Sum.add(-1, 2) }
end
class SumTest < Minitest::Test
  def test_waits = skip
end
"""
_TEST_UNIT = """\
require "test/unit"
require "sum"
class SumTest < Test::Unit::TestCase
  data(small: [1, 3], negative: [-1, 1])
  def test_adds(pair) = assert_equal(pair[1], Sum.add(pair[0], 2))
  def test_waits = omit
end
"""
MEDLEYS = {
    "rspec": ("spec/{}_spec.rb", _SPEC),
    "minitest": ("test/{}_test.rb", _MINITEST),
    "test-unit": ("test/test_{}.rb", _TEST_UNIT),
}
STATUSES = {
    "rspec": {
        "Sum > adds": "passed",
        "Sum > adds[2]": "failed",
        "Sum > waits": "skipped",
        "Sum > é > (unnamed)": "passed",
    },
    "minitest": {"Sum::adds": "passed", "Sum::adds[2]": "failed", "SumTest::test_waits": "skipped"},
    "test-unit": {
        "SumTest::test_adds[small]": "passed",
        "SumTest::test_adds[negative]": "failed",
        "SumTest::test_waits": "skipped",
    },
}
UNLOADABLE = {
    "constant": ('require "sum"\nSum::Twice', "missing_name"),
    "file": ('require "sum/twice"', "missing_name"),
    "method": ('require "sum"\nSum.twice', "missing_name"),
    "slip": ("descibe('x') {}", "other"),
    "raises": ("1 / 0", "other"),
    "syntax": ("def (((", "syntax"),
}


def project(runner):
    path, text = MEDLEYS[runner]
    return {"sum.gemspec": f"# {runner}", "lib/sum.rb": SUM, path.format("sum"): text}


def unloadable(runner):
    return {MEDLEYS[runner][0].format(name): text for name, (text, _) in UNLOADABLE.items()}


def check_medley(runner, results):
    path = MEDLEYS[runner][0]
    found = {test.id: test.status for test in results.tests.values()}
    assert found == {f"{path.format('sum')}::{k}": v for k, v in STATUSES[runner].items()}
    [failed] = results.having("failed")
    assert f"{path.format('sum')}:" in failed.message
    assert {error.file: error.cause for error in results.load_errors} == {
        path.format(name): cause for name, (_, cause) in UNLOADABLE.items()
    }
    assert results.status(f"{path.format('file')}::any") == "unloaded"
