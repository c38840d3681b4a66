"""A PHP project with every kind of outcome."""

from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"
SUM = "<?php namespace Shop;\nclass Sum { static function add($a, $b) { return abs($a) + $b; } }\n"
TEST = """<?php namespace Shop\\Tests;
use Shop\\Sum;
class SumTest extends \\PHPUnit\\Framework\\TestCase {
    static function pairs() { return [[1, 3], 'negative' => [-1, 1]]; }
    /** @dataProvider pairs */
    function testAdds($a, $sum) { $this->assertSame($sum, Sum::add($a, 2)); }
    function testWaits() { $this->markTestSkipped(); }
}
"""
OTHERS = {
    "tests/HeirTest.php": """<?php namespace Shop\\Tests;
class HeirTest extends SumTest { static function pairs() { return [[0, 2]]; } }
""",
    "tests/NewTest.php": """<?php namespace Shop\\Tests;
class NewTest extends \\PHPUnit\\Framework\\TestCase {
    static function cases() { return [[new \\Shop\\Twice]]; }
    /** @dataProvider cases */
    function testTwice($twice) { $this->assertIsObject($twice); }
}
""",
}


def check_medley(results):
    assert {test.id: test.status for test in results.tests.values()} == {
        "tests/SumTest.php::testAdds[#0]": "passed",
        "tests/SumTest.php::testAdds[negative]": "failed",
        "tests/SumTest.php::testWaits": "skipped",
        "tests/HeirTest.php::testAdds[#0]": "passed",
        "tests/HeirTest.php::testWaits": "skipped",
    }
    assert "3 is identical to 1" in results.having("failed")[0].message
