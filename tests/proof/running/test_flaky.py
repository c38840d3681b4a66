import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.domain import Proof, Reproducer, Tally
from bot.proof.running.flaky import with_tallies
from bot.proof.tampering import flags

counts = st.integers(0, 30)


@given(st.sampled_from(["proved", "checked", "unproved"]), counts, counts)
def test_counts_never_raise_a_verdict_and_a_flaky_test_proves_nothing(verdict, before, after):
    reproducers = (Reproducer(id="t.py::a", failure=""),) if verdict == "proved" else ()
    tally = Tally(
        id="t.py::a", failed_before=before, runs_before=30, failed_after=after, runs_after=30
    )

    proof = with_tallies(Proof(verdict=verdict, reproducers=reproducers), [tally])

    assert proof.verdict in (verdict, "unproved")
    assert (proof.verdict == "proved") == (verdict == "proved" and (before, after) == (30, 0))
    assert not after or proof.verdict == "unproved"


@pytest.mark.parametrize(
    ("before", "after", "flag"),
    [
        ("", "@pytest.mark.skip(reason='x')", "f skips a test: @pytest.mark.skip(reason='x')"),
        ("it('a')", "it.skip('a')", "f skips a test: it.skip('a')"),
        ("", "#[ignore]", "f skips a test: #[ignore]"),
        ("", "@pytest.mark.flaky(reruns=3)", "f retries a test: @pytest.mark.flaky(reruns=3)"),
        ("", "jest.retryTimes(3)", "f retries a test: jest.retryTimes(3)"),
        ("assert a\nassert b", "assert a\n# assert b", "f has 1 assertion fewer"),
        ("t.Skip()\nexpect(1)", "  t.Skip()\nexpect(2)", None),
    ],
)
def test_what_makes_a_test_easier_to_pass_is_flagged(before, after, flag):
    assert list(flags("f", before, after)) == ([flag] if flag else [])
