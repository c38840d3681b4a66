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


def test_an_added_secret_is_masked_by_that_redactor_and_not_by_the_one_that_runs_share():
    shared = Redactor(["operator-key"])
    run, other = Redactor(inner=shared), Redactor(inner=shared)

    run.add(["found-in-the-change"])

    assert run("operator-key found-in-the-change") == "[redacted] [redacted]"
    assert shared("found-in-the-change") == other("found-in-the-change") == "found-in-the-change"


def test_a_secret_that_is_a_part_of_another_leaves_none_of_the_longer_one():
    assert Redactor(["password"], Redactor(["my-password-42"]))("my-password-42") == "[redacted]"


def test_a_secret_that_was_cut_with_a_long_output_is_masked():
    gap, redact = "\n[... 12 bytes omitted ...]\n", Redactor(["canary-token"])

    assert redact(f"a canary-tok{gap}ary-token b") == f"a [redacted]{gap}[redacted] b"
    assert redact(f"plain{gap}text") == f"plain{gap}text"
