import pytest

from bot.agent.review.broken import fault_of
from bot.languages.base.results import Result
from tests.calc import method, module_with

GO = 'package calc\n\nimport "testing"\n\nfunc TestX(t *testing.T) {{\n\t{}\n}}\n'
RUST = "use calc::add;\n\n#[test]\nfn x() {{\n    {};\n}}\n"
JS = 'const sum = require("../calc");\n\ntest("adds two", () => {{ {}; }});\n'


def fault(path, name, code, message="AssertionError"):
    return fault_of(Result(f"{path}::{name}", "failed", path, name, message), path, code)


@pytest.mark.parametrize(
    ("path", "name", "template", "hollow", "real"),
    [
        ("test_x.py", "Test::test_x", module_with("test_x", "{}"), "assert False", "calc.add()"),
        ("test_x.py", "Test::test_x", module_with("test_x", "{}"), "self.fail('add')", "total()"),
        ("test_x.py", "test_x[1]", "def test_x():\n    {}\n", "assert 1 == 2  # add", "assert f()"),
        ("x_test.go", "TestX", GO, 't.Fatalf("Add is wrong")', "t.Fatal(Add(2, 2))"),
        ("tests/x.rs", "x", RUST, "assert_eq!(1, 2)", "assert_eq!(add(2, 2), 4)"),
        ("x.test.js", "adds two", JS, "expect(1).toBe(2)", "expect(sum(2, 2)).toBe(4)"),
    ],
)
def test_a_test_has_to_use_something(path, name, template, hollow, real):
    assert "calls nothing" in fault(path, name, template.format(hollow))
    assert fault(path, name, template.format(real)) == ""


def test_a_real_test_beside_a_hollow_one_does_not_excuse_it():
    code = module_with("test_a", "assert calc.add(1, 2) == 3") + method("test_b", "assert False")
    assert "calls nothing" in fault("test_x.py", "Test::test_b", code)


@pytest.mark.parametrize(
    "message",
    [
        "NameError: name 'plus' is not defined",
        "AttributeError: module 'calc' has no attribute 'plus'",
        "ImportError: cannot import name 'plus' from 'calc'",
        "TypeError: add() got an unexpected keyword argument 'plus'",
        "TypeError: calc.plus is not a function",
        "ReferenceError: plus is not defined",
        "NoMethodError: undefined method `plus' for module Calc",
        "Error: Call to undefined method App\\Calc::plus()",
    ],
)
def test_a_missing_name_is_the_tests_fault_only_if_the_test_has_it(message):
    assert "`plus`, which does not exist" in fault("x.sh", "x", "calc.plus(1)", message)
    assert fault("x.sh", "x", "calc.add(1)", message) == ""


@pytest.mark.parametrize(
    "message",
    [
        "AttributeError: 'NoneType' object has no attribute 'plus'",
        "NoMethodError: undefined method `plus' for nil",
    ],
)
def test_a_result_that_is_none_is_the_products_fault(message):
    assert fault("x.sh", "x", "calc.find().plus(1)", message) == ""
