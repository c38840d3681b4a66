import pytest

from bot.domain import Acceptance, Outcome, Proof, Terms
from bot.domain.events import MaintainerMessage, Proved, Published
from bot.domain.run_view import RunView
from bot.domain.terms import terms_for
from tests.calc import TASK

NAMES_CHECK = MaintainerMessage(key="1", claim="check")
PUBLISHED = Published(outcome=Outcome(kind="proved"))
PROPOSAL = Terms(claim="refactor", is_proposed=True)
PROPOSES = Proved(base="b", tree="t", proof=Proof(verdict="unproved"), terms=PROPOSAL)


@pytest.mark.parametrize(
    ("task", "events", "given", "claim", "is_proposed"),
    [
        ({}, [], None, "fix", False),
        ({}, [], "refactor", "refactor", True),
        ({"claim": "refactor"}, [], None, "refactor", False),
        ({"claim": "refactor"}, [], "upgrade", "upgrade", True),
        ({"claim": "refactor"}, [], "fix", "fix", False),
        ({"standing_claim": "refactor"}, [], None, "refactor", True),
        ({"standing_claim": "fix", "claim": "refactor"}, [], None, "fix", False),
        ({}, [PROPOSES], None, "refactor", True),
        ({}, [PROPOSES, NAMES_CHECK], None, "check", False),
        ({"claim": "refactor"}, [NAMES_CHECK], "refactor", "refactor", True),
        ({"claim": "upgrade"}, [NAMES_CHECK, PROPOSES, PUBLISHED], None, "upgrade", False),
    ],
)
def test_a_claim_counts_only_if_a_person_named_it_last(task, events, given, claim, is_proposed):
    terms = terms_for(TASK.model_copy(update=task), RunView(events), "b", "t", given)
    assert terms == Terms(claim=claim, is_proposed=is_proposed)


def test_accepted_tests_are_for_one_change():
    acceptance = Acceptance(by="ann", tests=("old",), base="b", tree="t")
    task, view = TASK.model_copy(update={"acceptance": acceptance}), RunView([])
    assert terms_for(task, view, "b", "t") == Terms(accepted=("old",), accepted_by="ann")
    assert terms_for(task, view, "b", "other") == terms_for(task, view, "other", "t") == Terms()


def test_a_proof_is_reused_only_under_the_same_terms():
    view = RunView([PROPOSES])
    assert view.proof_of("b", "t", PROPOSAL) == PROPOSES.proof
    assert view.proof_of("b", "t", Terms(claim="refactor")) is None
