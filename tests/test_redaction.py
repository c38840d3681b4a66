from bot.redaction import Redactor

TOKEN = "ghs_1_" + "aB3.-_" * 80


def test_a_token_is_masked_wherever_it_stands():
    assert Redactor()(rf"a={TOKEN} x\n{TOKEN}") == r"a=[redacted] x\n[redacted]"


def test_a_name_that_only_contains_a_prefix_is_left_alone():
    name = "test_highs_solver_handles_unbounded_problems_gracefully"
    assert Redactor()(name) == name
