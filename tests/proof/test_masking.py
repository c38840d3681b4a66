import json

import pytest

from bot.checks import Inspector, Toolkit
from bot.redaction import Redactor
from bot.store import Journal, RunContext
from tests.checks.test_secrets import noise
from tests.proof.samples import CALC, reasons_of

pytestmark = pytest.mark.anyio


async def test_a_secret_found_after_the_prover_was_made_is_masked_in_the_proof(bench):
    calc, secret = await bench(CALC), noise(32)
    inspector = Inspector(calc.workspace, calc.prover, Toolkit((), {}), ())
    test = f'api_key = "{secret}"\n\n\ndef test_key():\n    raise ValueError(api_key)\n'
    tree = await calc.tree({"tests/test_key.py": test})

    await inspector.mask_secrets(tree)
    proof = await calc.prover.prove(tree)

    assert "ValueError: [redacted]" in reasons_of(proof)["not_green"]
    assert secret not in json.dumps(proof.public())
    assert [each.check for each in await inspector.forbidden(tree)] == ["secrets"]


async def test_what_one_run_learns_to_mask_is_hidden_from_other_runs(database):
    shared = Redactor()
    one, other = (RunContext(database, Journal(database, name), shared) for name in "ab")

    one.redact.add(["found-in-the-change"])

    assert one.redact("found-in-the-change") == "[redacted]"
    assert shared.secrets == other.redact.secrets == frozenset()
