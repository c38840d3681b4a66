import pytest

from bot.redaction import Redactor

TOKEN = "ghs_1_" + "aB3.-_" * 80


def test_a_token_is_masked_wherever_it_stands():
    assert Redactor()(rf"a={TOKEN} x\n{TOKEN}") == r"a=[redacted] x\n[redacted]"


@pytest.mark.parametrize(
    "key",
    [
        *(f"gh{kind}_{'a' * 36}" for kind in "opsur"),
        *(prefix + "a" * 40 for prefix in ("github_pat_", "sk-ant-", "e2b_")),
        f"-----BEGIN RSA PRIVATE KEY-----\n{'a' * 64}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_every_shape_of_key_is_found_and_masked(key):
    assert (Redactor().find(key), Redactor()(key)) == ([key], "[redacted]")


def test_a_name_that_only_contains_a_prefix_is_left_alone():
    name = "test_highs_solver_handles_unbounded_problems_gracefully"
    assert Redactor()(name) == name
